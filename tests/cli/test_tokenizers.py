"""Each kind of tokenizer, with llama-tokenize as the oracle."""

import collections
import functools
import json
import struct

from gguf_models import ALIGNMENT, encode
from harness import Case, main, outside

ASCII = (
    "We'RE CamelCase HTTPServer's it'll a1 12345 3.14 (call);\n/path//x  two   spaces\t\ttabs \n"
    " \n\n\n\nlines\r\n\r\n!?... x = y+=2; I'm O'Neil'S\n\n\n<0x41> </s> \n<|user|>\n hi<|end|>\n "
    "<|endoftext|>\n<|channel|>a<|return|> <|tool_response> <turn|>\n"
)
WIDE = ASCII + "naïve e\u0301\u0301! नमस्ते 中文٣½ Мир\u00a0x \u3000 🚀\n"
CONTROLS = "<unk> <s> </s> <|user|> <|end|> <|endoftext|>".split()
NORMAL, CONTROL, BYTE = 1, 3, 6
PRINTABLE = [*range(33, 127), *range(161, 173), *range(174, 256)]
ALPHABET = {byte: chr(byte) for byte in PRINTABLE} | {
    byte: chr(256 + i) for i, byte in enumerate(sorted(set(range(256)) - set(PRINTABLE)))
}


@functools.cache
def train(text):
    """Merges that pay no heed to words, so that a cut in the wrong place changes the tokens."""
    symbols, merges = list(text), []
    while len(symbols) > len(text) // 16:
        pairs = collections.Counter(zip(symbols, symbols[1:]))
        best = min(pairs, key=lambda pair: (len("".join(pair)), -pairs[pair]))
        merges.append(best)
        joined = []
        for symbol in symbols:
            if joined and (joined[-1], symbol) == best:
                joined[-1] += symbol
            else:
                joined.append(symbol)
        symbols = joined
    return merges + [pair for pair in dict.fromkeys(zip(text, text[1:])) if pair not in merges]


def vocabulary(kind, text, controls):
    if kind == "gpt2":
        types = dict.fromkeys(ALPHABET.values(), NORMAL)
        merges = train("".join(ALPHABET[byte] for byte in text.encode()))
    else:
        spelled = text.replace(" ", "\u2581").replace("🚀", "")
        types = dict.fromkeys((f"<0x{byte:02X}>" for byte in range(256)), BYTE)
        types |= dict.fromkeys([*spelled, "\n\n\n"], NORMAL)
        merges = train(spelled)
    types = {"".join(pair): NORMAL for pair in merges} | types
    types = dict.fromkeys(controls, CONTROL) | {t: types[t] for t in types if t not in controls}
    return {
        "model": kind,
        "tokens": list(types),
        "token_type": list(types.values()),
        "scores": [-float(len(token)) for token in types],
        "merges": [" ".join(pair) for pair in merges],
        "bos_token_id": 1,
        "eos_token_id": 5,
    }


def write_vocabulary(path, own, name="test"):
    keys = {"general.architecture": "llama", "general.name": name}
    keys |= {f"tokenizer.ggml.{key}": value for key, value in own.items()}
    head = b"GGUF" + struct.pack("<IQQ", 3, 0, len(keys))
    for key, value in keys.items():
        kind, encoded = encode(value)
        head += encode(key)[1] + struct.pack("<I", kind) + encoded
    path.write_bytes(head + bytes(-len(head) % ALIGNMENT))


class Tokenizers(Case):
    def agreed_ids(self, kind, text, name="test", controls=(), **keys):
        oracle = outside("INFERPROF_TEST_LLAMA") / "llama-tokenize"
        own = vocabulary(kind, text, (*CONTROLS, *controls)) | keys
        write_vocabulary(self.folder / "v.gguf", own, name)
        for flags in (("--no-parse-special",), ()):
            words = ("-m", "v.gguf", "-p", text, "--ids", *flags)
            ours = json.loads(self.inferprof("tokenize", *words).stdout)
            self.assertEqual(ours, json.loads(self.execute(oracle, *words).stdout), flags)
        return ours

    def test_pre_tokenizers(self):
        names = ("qwen2", "qwen35", "glm4", "refact")
        found = {tuple(self.agreed_ids("gpt2", WIDE, pre=name)) for name in names}
        self.assertEqual(len(found), 4)

    def test_gpt_oss(self):
        """llama.cpp tells case only in ASCII; test_splitter.c has the other letters."""
        self.agreed_ids(
            "gpt2", ASCII, pre="gpt-4o", controls=("<|channel|>", "<|return|>", "<|call|>")
        )

    def test_gemma(self):
        self.agreed_ids("llama", WIDE, add_space_prefix=False)
        self.agreed_ids("gemma4", WIDE, add_bos_token=False, controls=("<turn|>",))

    def test_phi_3_drops_white_space_after_its_special_tokens(self):
        self.assertLess(
            len(self.agreed_ids("llama", WIDE, name="Phi3")), len(self.agreed_ids("llama", WIDE))
        )


if __name__ == "__main__":
    main()
