"""The DVC pipeline and the command line. Only `simmt` and `params.yaml` are public."""

__all__: list[str] = []
