"""Includes point one way, and each large dependency stays in its own folder."""

import collections
import graphlib
import re
import unittest

from harness import SOURCE, main

CORE = ["base", "topology", "text", "model", "kernels", "runtime", "cuda", "parallel"]
CORE = [f"core/{name}" for name in CORE]
BELOW_PROBES = ["probes/ggml/names", "probes/profile"]
ALL = [*CORE, *BELOW_PROBES, "probes", "analyzers", "reports", "workflows", "cli"]

MAY_INCLUDE = {
    **{layer: CORE[:index] for index, layer in enumerate(CORE)},
    "probes/ggml/names": ["core/base"],
    "probes/profile": ["core/base", "core/topology", "probes/ggml/names"],
    "probes": [*CORE, *BELOW_PROBES],
    "analyzers": ["core/base", "core/topology", "probes/profile"],
    "reports": ["core/base", "analyzers"],
    "workflows": ALL[:-1],
    "cli": ALL,
}
WRAPPED = {
    "papi.h": "probes/counters/",
    "hwloc.h": "core/topology/",
    "sqlite3.h": "probes/profile/",
    "omp.h": "core/runtime/",
    "cuda.h": "core/cuda/",
    "cublas_v2.h": "core/cuda/",
    "mpi.h": ("core/parallel/", "probes/collectives/fabric/"),
    "curl/curl.h": ("core/model/", "workflows/serve/http.c"),
    "gelf.h": "probes/samples/elf/",
    "elfutils/libdw.h": "probes/samples/elf/",
    "elfutils/libdwelf.h": "probes/samples/elf/",
    "Zydis/Zydis.h": "probes/samples/code/x86.c",
    "curses.h": "workflows/top/screen.c",
    "pcre2.h": ("core/text/", "probes/recorder/metric.c"),
}


def includes():
    """Yields the layer, path, bracket and header of every #include in the product."""
    for top in sorted({layer.split("/")[0] for layer in ALL}):
        for file in (SOURCE / top).rglob("*.[ch]"):
            path = str(file.relative_to(SOURCE))
            layer = next(layer for layer in ALL if path.startswith(layer + "/"))
            for bracket, header in re.findall(r'#\s*include\s*([<"])(.*?)[>"]', file.read_text()):
                yield layer, path, bracket, header


def folder_graph(layer):
    """For each folder directly in a layer, the others whose private headers it includes."""
    graph = collections.defaultdict(set)
    for owner, path, bracket, header in includes():
        if owner == layer and bracket == '"':
            beside = (SOURCE / path).parent / header
            found = beside if beside.exists() else SOURCE / layer / header
            source, target = (
                file.resolve().relative_to(SOURCE / layer).parts[0]
                for file in (SOURCE / path, found)
            )
            graph[source] |= {target} - {source}
    return graph


class Layers(unittest.TestCase):
    def test_public_headers_are_used_only_from_above(self):
        owners = {
            f"inferprof/{header.name}": layer
            for layer in ALL
            for header in (SOURCE / layer / "include/inferprof").glob("*.h")
        }
        used = [entry for entry in includes() if entry[3].startswith("inferprof/")]
        self.assertGreater(len(used), 100)
        for layer, path, _, header in used:
            self.assertIn(owners[header], [layer, *MAY_INCLUDE[layer]], f"{path}: {header}")
            if layer == "analyzers":
                self.assertNotEqual(header, "inferprof/profile_writer.h", path)

    def test_private_headers_stay_in_their_layer(self):
        for layer, path, bracket, header in includes():
            if bracket == '"':
                found = ((SOURCE / path).parent / header).resolve()
                self.assertTrue(found.is_relative_to(SOURCE / layer), f"{path}: {header}")

    def test_no_folders_include_each_other(self):
        for layer in ("probes", "analyzers", "workflows"):
            with self.subTest(layer):
                graph = folder_graph(layer)
                self.assertGreater(sum(map(len, graph.values())), 3)
                graphlib.TopologicalSorter(graph).prepare()  # raises a CycleError

    def test_the_analyzers_build_on_tables_and_then_on_facts(self):
        graph = folder_graph("analyzers")
        self.assertEqual(graph["table"], set())
        self.assertEqual(graph["facts"], {"table"})

    def test_the_analyzers_parse_no_command_and_no_function_name(self):
        parsers = r"#include <(inferprof/(shell|ggml_names|profile_meaning)|wordexp|getopt)\.h>"
        search = r"\b(str(n?cmp|(case)?str|r?chr|c?spn|tok|sep|pbrk)|memmem|sscanf|\w*match(es)?)"
        sought = r'(\.|->)(command|spelling)\b|function->label|hottest->label|" ?--?[a-zA-Z-]+"'
        files = list((SOURCE / "analyzers").rglob("*.[ch]"))
        self.assertGreater(len(files), 100)
        for file in files:
            pattern = rf"{parsers}|{search}\([^;)]*(?:{sought})"
            self.assertIsNone(re.search(pattern, file.read_text()), file)

    def test_no_type_name_has_two_meanings(self):
        homes = collections.defaultdict(set)
        for top in {layer.split("/")[0] for layer in ALL}:
            for file in (SOURCE / top).rglob("*.[ch]"):
                pattern = r"^(?:\} |typedef [\w ]+ \**)(ifp_\w+);|^typedef [\w *]+?(ifp_\w+)\("
                for names in re.findall(pattern, file.read_text(), re.MULTILINE):
                    homes["".join(names)].add(str(file.relative_to(SOURCE)))
        self.assertGreater(len(homes), 100)
        self.assertEqual({name: files for name, files in homes.items() if len(files) > 1}, {})

    def test_children_are_started_in_one_place(self):
        starters = {
            path
            for _, path, _, _ in includes()
            if re.search(r"= (v?fork|posix_spawnp?)\(", (SOURCE / path).read_text())
        }
        self.assertEqual(starters, {"core/base/process.c"})

    def test_the_tests_mirror_the_source(self):
        own = {"support", "gpu", "guest", "races"}
        for file in (SOURCE / "tests").rglob("CMakeLists.txt"):
            parts = file.parent.relative_to(SOURCE / "tests").parts
            depth = 2 if parts[:1] in (("core",), ("probes",), ("workflows",)) else 1
            if not own & set(parts[:1]):
                self.assertTrue(SOURCE.joinpath(*parts[:depth]).is_dir(), file)

    def test_large_dependencies_are_wrapped(self):
        for _, path, _, header in includes():
            self.assertTrue(path.startswith(WRAPPED.get(header, "")), f"{path}: {header}")


if __name__ == "__main__":
    main()
