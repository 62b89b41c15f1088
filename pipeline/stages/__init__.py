"""One module a stage of `dvc.yaml`.

A stage imports torch only inside its `main`, where the guard has made imports cheaper.
"""
