"""Writes docs/api/reference.md from a server's route rows."""

import json
import tempfile

from harness.server import ROOT, Server

PAGE = ROOT / "docs/api/reference.md"
HEAD = """# Every route

`./dev reference` writes this page from the server's route tables, so edit those. A running server gives the
same as OpenAPI at `/api/v1/openapi.json`. [The API's guide](README.md) explains the replies.
"""


def _values(schema, is_required):
    words = [" or ".join(f"`{each}`" for each in schema["enum"]) if "enum" in schema else schema["type"]]
    if "maximum" in schema:
        words.append(f"{schema['minimum']} to {schema['maximum']}")
    if "default" in schema:
        words.append(f"`{json.dumps(schema['default']).strip(chr(34))}` by default")
    return ", ".join([*words, *["required"] * is_required])


def _parameters(operation):
    rows = [
        (it["name"], it["schema"], it["required"]) for it in operation["parameters"] if it["in"] == "query"
    ]
    for content in operation.get("requestBody", {}).get("content", {}).values():
        body = content["schema"]
        rows += [(name, schema, name in body["required"]) for name, schema in body["properties"].items()]
    if rows:
        yield f"| {'member of the body' if 'requestBody' in operation else 'parameter'} | values | meaning |"
        yield "| --- | --- | --- |"
        for name, schema, is_required in rows:
            yield f"| `{name}` | {_values(schema, is_required)} | {schema['description']} |"
        yield ""


def _reply(operation):
    ((media_type, content),) = operation["responses"]["200"]["content"].items()
    if "schema" not in content:
        return f"The reply is `{media_type}`."
    members = ", ".join(f"`{name}`" for name in content["schema"].get("required", ()))
    return f"The reply has {members}." if members else "The reply is `null`."


def page_of(server):
    subjects, described = {}, set()
    for path, operations in server.get("/api/v1/openapi.json")["paths"].items():
        for verb, operation in operations.items():
            route = f"{verb.upper()} {path.replace('{', ':').replace('}', '')}"
            described.add(route)
            lines = subjects.setdefault(operation["tags"][0], [])
            lines += [
                f"### `{route}`",
                "",
                f"{operation['summary']} {_reply(operation)}",
                "",
                *_parameters(operation),
            ]
    listing = server.get("/api/v1/routes")
    for route, help_text in zip(listing["routes"], listing["help"], strict=True):
        if route not in described:
            subject = "MindInsight's routes" if "/v1/mindinsight/" in route else "The page's files"
            subjects.setdefault(subject, ["| route | what it is for |", "| --- | --- |"]).append(
                f"| `{route}` | {help_text} |"
            )
    return "\n".join(
        [
            HEAD,
            *(f"## {subject}\n\n" + "\n".join(lines).strip() + "\n" for subject, lines in subjects.items()),
        ]
    )


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder, Server(folder, folder) as running:
        PAGE.write_text(page_of(running))
