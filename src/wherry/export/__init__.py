"""A model as one ONNX graph, from columns to labels: a pass over its chain of stages."""

from importlib.util import find_spec

from wherry.core.errors import MissingExtraError

if not find_spec("onnx"):
    raise MissingExtraError('Exporting needs onnx. Install it from wherry\'s folder with: pip install ".[onnx]"')
