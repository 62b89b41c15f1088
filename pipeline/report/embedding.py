"""How pictures, data, styles and scripts get into the one file."""

import base64
import gzip
import json
from importlib.resources import files
from pathlib import Path

from simmt.pipeline.plan import paths

WEB = files("simmt.pipeline.report") / "web"


def data_url(media_type: str, content: bytes) -> str:
    return f"data:{media_type};base64,{base64.b64encode(content).decode()}"


def picture_url(root: Path, image: str) -> str:
    return data_url("image/jpeg", (root / paths.picture(image)).read_bytes())


def packed(value: object) -> str:
    """JSON, compressed and in base64. `data.js` unpacks it when a reader first needs it."""
    text = json.dumps(value, separators=(",", ":"), ensure_ascii=False)
    return base64.b64encode(gzip.compress(text.encode(), compresslevel=6, mtime=0)).decode()


def import_map() -> dict[str, dict[str, str]]:
    """Lets the scripts import each other as `report/NAME.js`, with no bundler and no request."""
    scripts = (each for each in (WEB / "scripts").iterdir() if each.name.endswith(".js"))
    urls = {f"report/{s.name}": data_url("text/javascript", s.read_bytes()) for s in scripts}
    return {"imports": urls}


def style_sheet(*names: str) -> str:
    return "\n".join((WEB / name).read_text("utf-8") for name in names)
