"""Importing this skips a test where there is no PyTorch."""

import importlib.util
import sys

if not all(map(importlib.util.find_spec, ["torch", "safetensors"])):
    sys.exit(77)
