"""Runs a module of the page under Node."""

import json
import subprocess

from harness.server import ROOT

WEB = ROOT / "clients/web"


def evaluate(module, function, cases):
    """The results of a JavaScript function, to which the module is `m`; null where it throws."""
    program = f"""import * as m from "./src/{module}";
        const attempt = (each) => {{ try {{ return ({function})(...each); }} catch {{ return null; }} }};
        console.log(JSON.stringify({json.dumps(cases)}.map(attempt)));"""
    esbuild = [WEB / "node_modules/.bin/esbuild", "--bundle", "--tsconfig=tsconfig.json"]
    bundled = subprocess.check_output(esbuild, input=program, text=True, cwd=WEB)
    return json.loads(subprocess.check_output(["node"], input=bundled, text=True))
