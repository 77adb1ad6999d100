"""`run` puts the prompt into the model's chat template."""

import json
import math
import struct
import time
import unittest

from harness import SANITIZED, Case, main, outside
from test_model_settings import STRING, add_keys
from test_privacy import FORMATS

TURNS = "{% for m in messages %}[{{ m.role }}]{{ m.content }}{{ eos_token }}{% endfor %}"
ANSWER = "[assistant]{{ '<think>' if enable_thinking }}{{ '/' if enable_thinking is false }}"
TEMPLATE = "{{ bos_token }}" + TURNS + ANSWER
SAVED = ("--no-html", "--profile", "p.ifp")


class Chat(Case):
    def model(self, template):
        self.inferprof("model", "synth", "tiny:q8_0", "-o", "m.gguf")
        if template is not None:
            add_keys(self.folder / "m.gguf", {"tokenizer.chat_template": (STRING, template)})

    def prompt(self, *words, model="m.gguf"):
        """What the model is given, less the spaces that SentencePiece adds; and the notes."""
        done = self.inferprof(
            "run", "-m", model, "-n", 0, "-sp", "--json", "--no-probes", *words, *SAVED
        )
        lines = done.stderr.splitlines()
        notes = [line for line in lines if line.startswith("note:") and "perf" not in line]
        shown = [line for line in lines if not line.startswith(("note:", "profile:", "writing"))]
        return "\n".join(shown).rstrip("\n").replace("s> ", "s>"), "\n".join(notes)

    def test_the_template_is_applied_unless_it_is_declined(self):
        self.model(TEMPLATE)
        self.assertEqual(self.prompt("-p", "why?"), ("<s>[user]why?</s>[assistant]", ""))
        self.assertEqual(
            self.query("SELECT value FROM settings WHERE key = 'chat_template'"), [("applied",)]
        )
        self.assertEqual(self.prompt("-p", "why?", "-no-cnv"), ("<s>why?", ""))
        self.assertEqual(self.query("SELECT value FROM settings WHERE key = 'chat_template'"), [])

    def test_the_messages_are_read_as_a_plain_prompt_is(self):
        self.model(TEMPLATE)
        (self.folder / "q.txt").write_bytes("{{ 1 }}\r\né?\r\n".encode("utf-16"))
        self.assertEqual(
            self.prompt("-f", "q.txt", "-sys", "a\\tb")[0],
            "<s>[system]a\tb</s>[user]{{ 1 }}\né?</s>[assistant]",
        )
        self.assertEqual(self.prompt("-p", "a", "-sys", "")[0], "<s>[user]a</s>[assistant]")
        self.assert_refused(("run", "-m", "m.gguf", "-sys", "be brief"), "the prompt is empty")
        self.assert_refused(("run", "-m", "m.gguf", "-p", "a", "-sys", "\udcff"), "-sys", "UTF-8")

    def test_there_is_one_bos_whether_or_not_the_template_has_it(self):
        self.model(TURNS + "{{ strftime_now('%Y') }}")
        years = {time.strftime("%Y")}
        text = self.prompt("-p", "a")[0]
        self.assertIn(text, {f"<s>[user]a</s>{year}" for year in years | {time.strftime("%Y")}})

    def test_reasoning(self):
        self.model(TEMPLATE)
        for mode, end in ("on", "<think>"), ("off", "/"), ("auto", ""):
            self.assertEqual(
                self.prompt("-p", "a", "-rea", mode), ("<s>[user]a</s>[assistant]" + end, "")
            )
        self.assert_refused(("run", "-m", "m.gguf", "-p", "a", "-rea", "high"), "on, off or auto")
        self.model(TURNS)
        self.assertIn("--reasoning changes nothing", self.prompt("-p", "a", "-rea", "off")[1])

    def test_a_system_message_is_never_lost_silently(self):
        refuses = "{{ raise_exception('no') if messages[0].role == 'system' }}" + TURNS
        ignores = TURNS.replace("in messages", "in messages if m.role != 'system'")
        for template in refuses, ignores:
            self.model(template)
            text, notes = self.prompt("-p", "a", "-sys", "X")
            self.assertEqual(text, "<s>[user]X\na</s>")
            self.assertIn("takes no system message", notes)
        self.assertIn("left out", self.prompt("-p", "a", "-sys", "X", "-no-cnv")[1])
        self.model(None)
        self.assertIn("has no chat template", self.prompt("-p", "a", "-sys", "X")[1])

    def test_a_template_that_we_cannot_apply_gives_plain_text_and_a_note(self):
        cases = {
            "\n{{ messages | tojson }}": "line 2: the filter 'tojson' is not supported",
            "{% if messages %}": "endif",
            "{{ raise_exception('no\\x1b[2J') }}": "no\\x1b[2J",
            "chatml": "leaves the prompt out",
        }
        for template, cause in cases.items():
            self.model(template)
            text, notes = self.prompt("-p", "why?")
            self.assertEqual(text, "<s>why?")
            self.assertIn(cause, notes)
            self.assertIn("plain text", notes)

    def test_a_prompt_that_is_laid_out_already_gets_a_note(self):
        self.model(TEMPLATE)
        self.assertRegex(self.prompt("-p", "[user]a</s>")[1], "control token </s>.*-no-cnv")

    def test_replicas_get_the_same_chat(self):
        self.model(TEMPLATE)
        words = ("-p", "why?", "-sys", "be brief", "-n", 8, "--temp", 0, "--ignore-eos")
        alone = self.generated_ids("m.gguf", *words)
        self.assertEqual(self.generated_ids("m.gguf", *words, "-dp", 1), alone)
        self.assertNotEqual(self.generated_ids("m.gguf", *words, "-no-cnv"), alone)

    def test_a_profile_keeps_neither_message(self):
        quotes = "{{ raise_exception(messages | map(attribute='content') | join) }}"
        for template, system in (
            (TEMPLATE, ("-sys", "sesame")),
            (TEMPLATE, ("--system_prompt=-sesame",)),
            (quotes, ("--system-prompt", "--sesame")),
        ):
            self.model(template + "{# sesame #}")
            words = ("-m", "m.gguf", "-p", "my sesame", *system, "-n", 4, "--profile", "p.ifp")
            done = self.inferprof("run", *words, "--html", "p.html")
            self.assertIn("my sesame", done.stdout)
            for name in "p.ifp", "p.html":
                self.assertFalse(b"sesame" in (self.folder / name).read_bytes(), (name, system))
        for name in FORMATS:
            report = self.inferprof("report", "p.ifp", "--format", name, status=None)
            self.assertNotIn("sesame", report.stdout)

    def write_folder(self):
        folder = self.folder / "model"
        folder.mkdir()
        shapes = {"embed_tokens": (32, 32), "norm": (32,)}
        shapes |= {f"layers.0.self_attn.{name}_proj": (32, 32) for name in "qkvo"}
        shapes |= {f"layers.0.mlp.{name}_proj": (32, 32) for name in ("gate", "up", "down")}
        shapes |= {f"layers.0.{name}_layernorm": (32,) for name in ("input", "post_attention")}
        head, end = {}, 0
        for name, shape in shapes.items():
            span = (end, end := end + 4 * math.prod(shape))
            head[f"model.{name}.weight"] = {"dtype": "F32", "shape": shape, "data_offsets": span}
        head = json.dumps(head).encode().ljust(2040)
        (folder / "model.safetensors").write_bytes(struct.pack("<Q", len(head)) + head + bytes(end))
        config = dict.fromkeys(("hidden_size", "intermediate_size", "vocab_size"), 32)
        config |= {"model_type": "llama", "num_hidden_layers": 1, "num_attention_heads": 1}
        (folder / "config.json").write_text(json.dumps(config | {"tie_word_embeddings": True}))
        tokenizer = {
            "pre_tokenizer": {"type": "ByteLevel", "add_prefix_space": False},
            "model": {"vocab": {"a": 0, "b": 1, "c": 2, "aa": 3}, "merges": ["a a"]},
        }
        (folder / "tokenizer.json").write_text(json.dumps(tokenizer))
        return folder

    def test_a_folders_template_reaches_its_conversions(self):
        folder = self.write_folder()
        self.assertEqual(self.prompt("-p", "a", model=folder)[0], "a")
        stated = {"chat_template": "b{{ messages[0].content }}"}
        (folder / "tokenizer_config.json").write_text(json.dumps(stated))
        self.assertEqual(self.prompt("-p", "a", model=folder)[0], "ba")
        (folder / "chat_template.jinja").write_text("c{{ messages[0].content }}\r\n", "utf-8-sig")
        self.assertEqual(self.prompt("-p", "a", model=folder)[0], "ca")
        self.inferprof("model", "convert", folder, "--type", "f32", "-o", "f32.gguf")
        self.inferprof("model", "convert", "f32.gguf", "--type", "q8_0", "-o", "m.gguf")
        self.assertEqual(self.prompt("-p", "a")[0], "ca")

    @unittest.skipIf(SANITIZED, "too slow under sanitizers")
    def test_a_real_model_answers_a_question(self):
        words = ("-p", "why is the sky blue?", "--temp", 0, "-n", 48, "--no-display-prompt")
        log = self.measure("run", "-m", outside("INFERPROF_TEST_MODEL"), *words)[1]
        self.assertRegex(log, "(?s)The sky .*scatter")


if __name__ == "__main__":
    main()
