"""Makes common Python objects, by parsing and compiling a module of the standard library."""
import argparse
import ast
import json
from pathlib import Path

tree = ast.parse(Path(argparse.__file__).read_text())
compile(tree, "argparse", "exec")
rows = [{"kind": type(node).__name__, "fields": list(node._fields), "weight": i / 3, "id": i * 1000}
        for i, node in enumerate(ast.walk(tree))]
print(len(json.loads(json.dumps(rows))))
