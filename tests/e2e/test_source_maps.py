"""Source maps: every valid link, scripts that exist only in memory, and no source text in a profile."""

import base64
import ctypes
import json
import os
import re
import shutil
import signal
import time
from pathlib import Path
from urllib.parse import quote

import pytest

from support import BUILD, ROOT, record, run, runtime

PROGRAMS = ROOT / "tests/programs/node"
APP = """// 1
type Size = number;
interface Unused { size: Size }
const kept: Buffer[] = [];

function grow(size: Size) { kept.push(Buffer.alloc(size)); }
(globalThis as any).grow = grow;
"""
LINK = "//# sourceMappingURL=app.js.map"


def esbuild(source, output, *flags):
    command = [runtime("node20"), runtime("esbuild/bin/esbuild"), source, "--bundle", "--platform=node"]
    run([*command, "--minify", f"--outfile={output}", *flags])


def owners(profile, *options):
    """Maps each size of whole megabytes to the innermost frame of the test's own that allocated it."""
    found = {}
    for stack, size in profile.stacks("allocated", "--memory", "heap", *options).items():
        if size >= 1_000_000 and size % 1_000_000 == 0:
            frames = [frame for frame in stack if re.search(r"\((/|webpack:)", frame)]
            found[size // 1_000_000] = frames[-1].replace(f"{Path.cwd()}/", "")
    return found


def warnings(profile, *options):
    """Those about scripts."""
    lines = profile.json(*options)["warnings"]
    return [line.replace(f"{Path.cwd()}/", "") for line in lines if re.search("source map|lines", line)]


def record_to_end(command, **options):
    profile = record(command, **options)
    profile.inspect("--perf-map", profile.process.pid)  # waits for the collector, and harvests nothing
    return profile


def build_app():
    """Returns the minified code, which has no link, and its map."""
    Path("src").mkdir()
    Path("src/app.ts").write_text(APP)
    esbuild("src/app.ts", "dist/app.js", "--sourcemap=external")
    return Path("dist/app.js").read_text(), Path("dist/app.js.map").read_text()


def run_each(folders, env=None):
    """The app in the Nth folder keeps N MB, under a caller of its own."""
    calls = (
        f"require('./{name}/app.js'); (function call{n}() {{ grow({n}e6); }})();"
        for n, name in enumerate(folders, 1)
    )
    return record_to_end([runtime("node20"), "-e", "\n".join(calls)], env=env)


def test_every_valid_link_and_map():
    code, text = build_app()
    plain = json.loads(text)
    unpadded = base64.b64encode(text.encode().ljust(len(text) // 3 * 3 + 4)).decode().rstrip("=")
    links = {
        "plain": LINK,
        "crlf": f"{LINK}\r\n",
        "debug-id-after": f"{LINK}\n//# debugId=85314830-023f-4cf1-a267-535f4e37bb17\n",
        "licence-after": f"{LINK}\n// Copyright\n/*\n * All rights reserved.\n */\n\n",
        "query": f"{LINK}?v=3f2a#top\n",
        "at-sign": "//@ sourceMappingURL=app.js.map\n",
        "no-space": "//#sourceMappingURL=app.js.map\n",
        "block": "/*# sourceMappingURL=app.js.map */\n",
        "file-url": f"//# sourceMappingURL={Path.cwd().as_uri()}/dist/app.js.map\n",
        "localhost": f"//# sourceMappingURL=file://localhost{quote(os.getcwd())}/dist/app.js.map\n",
        "unpadded": f"//# sourceMappingURL=data:application/json;charset=utf-8;base64,{unpadded}\n",
        "percent": f"//# sourceMappingURL=data:application/json,{quote(text)}\n",
        "inline-block": f"/*# sourceMappingURL=data:application/json;base64,{unpadded} */\n",
    }
    maps = {
        "bom": f"\ufeff{text}",
        "xssi": f")]}}'\n{text}",
        "index": json.dumps({"version": 3, "sections": [{"offset": {"line": 0, "column": 0}, "map": plain}]}),
        "surrogates": json.dumps(
            {**plain, "sourcesContent": ["\ud83d"], "names": [*plain["names"], "\udc00"]}
        ),
        "root": json.dumps({**plain, "sourceRoot": "../src", "sources": ["app.ts"]}),
        "webpack": json.dumps({**plain, "sources": ["webpack://shop/./src/app.ts"]}),
    }
    cases = [*links, *maps]
    for case in cases:
        Path(case).mkdir()
        Path(case, "app.js").write_bytes((code + links.get(case, LINK)).encode())
        Path(case, "app.js.map").write_text(maps.get(case, text))
    profile = run_each(cases)
    expected = {
        **dict.fromkeys(cases, "grow (src/app.ts:6)"),
        "webpack": "grow (webpack://shop/./src/app.ts:6)",
    }
    assert {cases[size - 1]: frame for size, frame in owners(profile).items()} == expected
    assert warnings(profile) == []
    for folder in [*cases, "dist"]:
        shutil.rmtree(folder)
    assert {cases[size - 1]: frame for size, frame in owners(profile).items()} == expected


def test_a_map_that_does_not_fit_is_not_applied():
    code, text = build_app()
    inline = "//# sourceMappingURL=data:application/json;base64," + base64.b64encode(text.encode()).decode()
    cases = {
        "bundled": (f"{code}{LINK}\nglobalThis.more = 1;\n", text),
        "bundled-inline": (f"{code}{inline}\nglobalThis.more = 1;\n", text),
        "damaged": (code + LINK, text[:100]),
        "missing": (code + LINK + ".gone", text),
    }
    for case, (script, its_map) in cases.items():
        Path(case).mkdir()
        Path(case, "app.js").write_text(script)
        Path(case, "app.js.map").write_text(its_map)
    profile = run_each(cases)
    assert [frame.partition(" ")[2] for _, frame in sorted(owners(profile).items())] == [
        f"({case}/app.js:1)" for case in cases
    ]
    assert sorted(" ".join(line.split()[:5]) for line in warnings(profile)) == [
        "damaged/app.js has a damaged source",
        "missing/app.js links to a source",
    ]


def test_maps_are_found_in_the_search_path():
    code, text = build_app()
    cases = {
        "linked": LINK,
        "unlinked": "",
        "remote": "//# sourceMappingURL=https://maps.invalid/remote/app.js.map",
    }
    for case, link in cases.items():
        Path(case).mkdir()
        Path(case, "app.js").write_text(code + link)
        Path("maps", case).mkdir(parents=True)
        Path("maps", case, "app.js.map").write_text(text)
    profile = run_each(cases)
    assert "--search-path" in warnings(profile)[0]
    for case in cases:
        shutil.rmtree(case)
    assert owners(profile, "--search-path", "maps") == dict.fromkeys((1, 2, 3), "grow (src/app.ts:6)")
    assert warnings(profile, "--search-path", "maps") == []

    shutil.copytree("maps", f"sysroot{Path.cwd()}")
    assert owners(profile, "--search-path", "sysroot")[1] == "grow (src/app.ts:6)"
    # By its file name alone, the map could be that of any of the three.
    assert not any("app.ts" in frame for frame in owners(profile, "--search-path", "dist").values())


def test_a_mapped_package_is_still_a_package():
    code, text = build_app()
    package = Path("node_modules/shop")
    package.mkdir(parents=True)
    (package / "index.js").write_text(code + LINK)
    (package / "app.js.map").write_text(
        json.dumps({**json.loads(text), "sources": ["webpack://shop/app.ts"]})
    )
    Path("main.js").write_text("require('shop');\nfunction order() { grow(50e6); }\norder();\n")
    profile = record([runtime("node20"), "main.js"])
    assert owners(profile)[50] == "grow (webpack://shop/app.ts:6)"
    assert profile.json()["top_sites"][0]["name"] == "order"


def test_a_map_that_was_rebuilt_is_not_applied():
    code, _ = build_app()
    Path("dist/app.js").write_text(code + LINK)
    shutil.copytree("dist", "kept")
    later = time.time() + 3600
    os.utime("dist/app.js.map", (later, later))
    profile = run_each(["dist"])
    assert owners(profile)[1].endswith("(dist/app.js:1)")
    assert "has changed since the run" in warnings(profile)[0]
    assert owners(profile, "--search-path", "kept")[1] == "grow (src/app.ts:6)"


def test_a_map_as_the_first_release_stored_it():
    """That release noted no scripts, and nor does this one when the user switches V8's symbols on."""
    code, text = build_app()
    script = Path("dist/app.js").absolute()
    script.write_text(code)
    flags = "--perf-basic-prof --interpreted-frames-native-stack --no-logfile-per-isolate --logfile=+"
    profile = run_each(["dist"], env={"MEMTRACK_RUNTIMES": "0", "MEMTRACK_V8_FLAGS": flags})
    Path(f"/tmp/perf-{profile.process.pid}.map").unlink()
    fnv = 0xCBF29CE484222325
    for byte in bytes(script):
        fnv = (fnv ^ byte) * 0x100000001B3 % 2**64
    stored = {
        "sources": [f"{Path.cwd()}/src/app.ts"],
        **{k: json.loads(text)[k] for k in ("names", "mappings")},
    }
    Path(f"profile/runs/1/source-map-{fnv:016x}").write_text(json.dumps(stored, separators=(",", ":")))
    assert owners(profile) == {1: "grow (src/app.ts:6)"}


def test_minified_functions_get_their_names_back():
    source = Path(shutil.copy(PROGRAMS / "function_forms.ts", "forms.ts"))
    esbuild(source, "dist/forms.js", "--sourcemap")
    assert "plainFunction" not in Path("dist/forms.js").read_text()
    names = {
        **dict(enumerate(["plainFunction", "asyncFunction", "arrowTwo", "arrowOne", "asyncArrowOne"], 4)),
        **dict(
            enumerate(["asyncArrowTwo", "asyncExpression", "generatorExpression", "generatorFunction"], 9)
        ),
        **{14: "ImageCache", 15: "addEntry", 19: "PageCache", 26: "(anonymous)"},
    }
    profile = record([runtime("node24"), "dist/forms.js"])
    assert owners(profile) == {2 * line: f"{name} (forms.ts:{line})" for line, name in names.items()}


LOADERS = {
    "tsx": lambda: [runtime("tsx/dist/cli.mjs"), "uploads.ts"],
    "tsx-esm": lambda: ["--import", runtime("tsx/dist/loader.mjs"), "uploads.mts"],
    "ts-node": lambda: [runtime("ts-node/dist/bin.js"), "-T", "uploads.ts"],
    "stripping": lambda: ["--no-warnings", "uploads.mts"],
}


def run_uploads(node, loader, env=None, status=0):
    arguments = LOADERS[loader]()
    shutil.copy(PROGRAMS / "uploads.ts", arguments[-1])
    Path("tsconfig.json").write_text('{"compilerOptions": {"module": "node16", "target": "es2022"}}')
    # tsx keeps what it has compiled under TMPDIR.
    env = {"TSX_DISABLE_CACHE": "1", **(env or {})}
    return record([runtime(node), *arguments], env=env, status=status), Path(arguments[-1]).absolute()


def assert_uploads_are_mapped(profile, source):
    stacks = profile.stacks("allocated", "--memory", "heap")
    assert stacks.total(f"handleUpload ({source}:19)", f"keepUpload ({source}:15)") // 1_000_000 == 60


# The system's Node can be 18, which has no columns and so cannot map tsx.
QUICK = [("node22", "tsx"), ("node26", "tsx-esm"), ("node", "ts-node"), ("node24", "stripping")]
SLOW = [
    pytest.param(node, loader, marks=pytest.mark.extended)
    for node in ("node20", "node22", "node24", "node26")
    for loader in ("tsx", "tsx-esm", "ts-node")
    if (node, loader) not in QUICK
]


@pytest.mark.parametrize(("node", "loader"), QUICK + SLOW)
def test_typescript_that_is_compiled_in_memory(node, loader):
    profile, source = run_uploads(node, loader)
    assert_uploads_are_mapped(profile, source)
    assert warnings(profile) == []
    profile.symbolize("--format", "html", "-o", "report.html")
    assert "store.push({ id, body: Buffer.alloc(" in Path("report.html").read_text()


@pytest.mark.extended
def test_vitest_which_hides_its_wrapper_by_a_column_offset():
    source = Path(shutil.copy(PROGRAMS / "uploads.ts", ".")).absolute()
    Path("a.test.ts").write_text('test("uploads", async () => { await import("./uploads"); }, 600_000);')
    profile = record([runtime("node20"), runtime("vitest/vitest.mjs"), "run", "--globals", "--no-cache"])
    assert_uploads_are_mapped(profile, source)
    assert f"(top level) ({source}:21)" in profile.stacks("allocated").frames()


def profile_bytes(folder):
    """Every file, and what each zstd frame in one holds."""
    for path in Path(folder).glob("runs/*/*"):
        data = path.read_bytes()
        yield data
        yield decompressed(data)


def decompressed(data):
    zstd, found = ctypes.CDLL("libzstd.so.1"), b""
    zstd.ZSTD_findFrameCompressedSize.restype = zstd.ZSTD_decompress.restype = ctypes.c_ssize_t
    out = ctypes.create_string_buffer(1 << 25)
    for frame in re.finditer(re.escape(b"\x28\xb5\x2f\xfd"), data):
        rest = data[frame.start() :]
        size = zstd.ZSTD_findFrameCompressedSize(rest, ctypes.c_size_t(len(rest)))
        if size > 0:
            size = zstd.ZSTD_decompress(out, ctypes.c_size_t(len(out)), rest, ctypes.c_size_t(size))
            found += out.raw[: max(size, 0)]
    return found


def test_no_source_text_is_in_the_profile_after_sigkill():
    env = {"KILL": "1", "TOKEN": "PRIVATE-IN-THE-ENVIRONMENT"}
    profile, source = run_uploads("node20", "tsx-esm", env=env, status=-signal.SIGKILL)
    source.unlink()
    assert_uploads_are_mapped(profile, source)
    everything = b"".join(profile_bytes(profile.folder))
    assert b'"mappings":"' in everything, "the map itself is among what was searched"
    # In base64, the text reads differently at each of three alignments.
    encoded = [base64.b64encode(b"PRIVATE-IN-A-COMMENT"[skip:])[:20] for skip in range(3)]
    assert [text for text in (b"PRIVATE-IN", b"interface Entry", *encoded) if text in everything] == []


LIBRARY = """// A library.
const kept = [];

module.exports = function keep(size) {
    kept.push(Buffer.alloc(size));
};
"""
LOADER = """const { readFileSync } = require("fs");
const changes = {
    wrapped: (text) => `const before = 1; ${text}\\nconst after = 2;\\n`,
    renamed: (text) => text.replaceAll("kept", "held_on_to"),
    moved: (text) => `"use strict";\\n\\n${text}`,
};
require.extensions[".js"] = (module, file) =>
    module._compile(changes[file.match(/(\\w+)\\.js$/)[1]](readFileSync(file, "utf8")), file);
Object.keys(changes).forEach((name, i) => require(`./${name}.js`)((i + 1) * 1e6));
"""


def test_lines_that_a_loader_has_moved_are_left_out():
    for name in ("wrapped", "renamed", "moved"):
        Path(f"{name}.js").write_text(LIBRARY)
    profile = record_to_end([runtime("node20"), "-e", LOADER])
    Path("moved.js").unlink()
    assert owners(profile) == {1: "keep (wrapped.js:5)", 2: "keep (renamed.js:5)", 3: "keep (moved.js)"}
    (warning,) = warnings(profile)
    assert warning.startswith("moved.js has no lines, because a loader changed its text")


def test_a_file_that_is_compiled_from_two_texts():
    Path("lib.js").write_text(LIBRARY)
    script = """const file = require.resolve("./lib.js"), other = new module.constructor(file);
    other._compile("//\\n" + require("fs").readFileSync(file, "utf8"), file);
    require(file)(1e6);
    other.exports(2e6);"""
    profile = record([runtime("node20"), "-e", script])
    stacks = profile.stacks("allocated", "--memory", "heap")
    assert stacks.total(f"keep ({Path.cwd()}/lib.js)") // 1_000_000 == 3
    assert any("several texts" in line for line in warnings(profile))


def test_files_as_editors_save_them_keep_their_lines():
    text = LIBRARY.replace("A library.", "Caf\xe9.")
    cases = {
        "bom-crlf": text.replace("\n", "\r\n").encode("utf-8-sig"),
        "latin-1": text.encode("latin-1"),
        "carriage-returns": text.replace("\n", "\r").encode(),
        "astral": text.replace("Caf", "\U0001f600" * 50).encode(),
        "shebang": text.replace("//", "#!").rstrip().encode(),
    }
    for name, data in cases.items():
        Path(f"{name}.js").write_bytes(data)
    script = "process.argv.slice(1).forEach((name, i) => require(`./${name}.js`)((i + 1) * 1e6))"
    profile = record([runtime("node20"), "-e", script, *cases])
    assert owners(profile) == {size: f"keep ({name}.js:5)" for size, name in enumerate(cases, 1)}
    assert warnings(profile) == []


# These cases break a rule about a field that memtrack does not read.
UNREAD_FIELDS = re.compile(r"version|sourcesContent|file|ignoreList|indexMapFile")


def look_up(path, line=0, column=0):
    result = json.loads(run([BUILD / "tests/tools/source_map", path, line, column]).stdout)
    return result["damaged"], *result["places"]


@pytest.mark.extended
def test_the_cases_of_tc39():
    if not os.environ.get("SOURCE_MAP_TESTS"):
        pytest.skip("set SOURCE_MAP_TESTS to a clone of tc39/source-map-tests")
    suite = Path(os.environ["SOURCE_MAP_TESTS"]).resolve()
    cases = json.loads((suite / "source-map-spec-tests.json").read_text())["tests"]
    checked = 0
    for case in cases:
        path = suite / "resources" / case["sourceMapFile"]
        is_sound = case["sourceMapIsValid"] or bool(UNREAD_FIELDS.match(case["name"]))
        assert look_up(path)[0] != is_sound, case["name"]
        for action in case.get("testActions", []):
            if not action["actionType"].startswith("checkMapping"):
                continue
            _, place = look_up(path, action["generatedLine"], action["generatedColumn"])
            for name in action.get("intermediateMaps", []):
                _, place = look_up(path.parent / name, *place[1:3])
            source = action["originalSource"]
            if source is None:
                assert place[0] is None, case["name"]
            else:
                expected = [action[key] for key in ("originalLine", "originalColumn", "mappedName")]
                assert place == [str(path.parent / source), *expected], case["name"]
            checked += 1
    print(f"{len(cases)} maps, {checked} places")
    assert checked > 0


ROUTE = """// A route handler that keeps what it is sent.
const uploads = [];

function keepUpload(size) {
    uploads.push(Buffer.alloc(size, 1));
    return uploads.length;
}

export const dynamic = "force-dynamic";

export async function GET() {
    return Response.json([5_000_000, 1].map(keepUpload).concat(keepUpload(1)));
}
"""
SERVER = """const app = require("next")({ dev: false });
app.prepare().then(() => {
    const server = require("http").createServer(app.getRequestHandler()).listen(0, "127.0.0.1", async () => {
        console.log(await (await fetch(`http://127.0.0.1:${server.address().port}/api/upload`)).text());
        process.exit();
    });
});
"""


@pytest.mark.extended
def test_a_next_js_production_server():
    route = Path("app/api/upload/route.js").absolute()
    route.parent.mkdir(parents=True)
    route.write_text(ROUTE)
    Path("package.json").write_text("{}")
    run([runtime("npm"), "install", "--ignore-scripts", "next@16", "react@19", "react-dom@19"])
    env = {"NEXT_TELEMETRY_DISABLED": "1"}
    run([runtime("node22"), "node_modules/next/dist/bin/next", "build"], env=env)
    profile = record([runtime("node22"), "-e", SERVER], env={**env, "NODE_ENV": "production"})
    assert profile.process.stdout.endswith("[1,2,3]\n")
    stacks = profile.stacks("allocated", "--memory", "heap")
    (stack,) = (
        stack for stack, size in stacks.holding(f"keepUpload ({route}:5)").items() if size >= 5_000_000
    )
    assert any(frame.endswith(f"({route}:12)") for frame in stack)
    assert warnings(profile) == []
