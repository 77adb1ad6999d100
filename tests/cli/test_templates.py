"""Chat templates, with Jinja as the oracle. Ours must give the same text, or say that it cannot."""

import datetime
import itertools
import json
import random
import subprocess
import unittest

from harness import BUILD, main, outside

try:
    import jinja2.ext
    import jinja2.sandbox
except ImportError:
    jinja2 = None

NOW = datetime.datetime.fromtimestamp(1767614400)  # as in render_chat.c
UNSET, OFF, ON = range(3)
CHATS = [
    ("", "why is the sky blue?", UNSET),
    (" Be brief.\u00a0\n", '\u3000 {{ x }} é 中\n\n"it\'s" \\n <think>\t\n', UNSET),
    ("", "hi", OFF),
    ("Be brief.", "hi", ON),
]

EXPRESSIONS = r"""
1 + 2 * 3 - -4 ~ '' if false else 2 * 3 ~ 4
[-7 // 2, -7 % 3, 7 // 2, 7 % 3, +true] | join(',')
(1 < 2, 2 <= 2, 3 > 4, 4 >= 5, 1 != true, none == x, x == y, [1] == [1], 'a' == 1) | join
{'a': [1], 'b': 2} == {'b': 2, 'a': [1]}
(0 or 'a') ~ ('' and 'b') ~ (x or none) ~ (not x) ~ (not 1 == 2) ~ ('a' if x)
('b' in 'abc', 1 not in [1], 'a' in {'a': 0}, 1 in x, x in [1], '' in '') | join
'a\n\t\\\'\"\x41\u00e9\U0001F680' "b" ~ "}} %}"
'é中x'[1] ~ 'é中x'[::-1] ~ 'abcdef'[1:-1:2] ~ 'abc'[-9:9] ~ 'abc'[2:0:-1]
'abc'[5] ~ 'aé中'[-2] ~ 'aé中x'[1:-1] ~ 'abc'[2:1] ~ 'é中' | length
[1, 2, 3][1:] | first ~ [1, 2, 3][-1] ~ [1][3] ~ [] | last ~ [[4]].0.0 ~ ([1] + [2]) | count
' \u00a0\x1c a \u200b\u2028' | trim ~ 'xéaéx'.strip('éx') ~ ' a '.lstrip() ~ ' a '.rstrip() ~ '.'
'a,b,,c'.split(',') | join('|') ~ 'a,b,c'.split(',', 1)[1] ~ 'aXbX'.replace('X', '--', 1)
'aB c' | upper ~ 'aB c'.lower() ~ 'aB C' | capitalize ~ 'uSER'.title() ~ 12 | replace('1', '3')
('ab'.startswith('a'), 'ab'.endswith('a'), 'a'.endswith('ba'), '-'.join(['a', 'b'])) | join
x | default('d') ~ '' | default('e') ~ '' | d('f', true) ~ none | default(1) ~ x | default
x | length ~ x | trim ~ x | list | length ~ none | string ~ x | items | list | length ~ 3 | int
messages[0].get('role') ~ messages[0].get('a') ~ messages[0].get('a', 1) ~ messages[0].a ~ none.a
messages[-1].keys() | join ~ messages[-1].values() | first ~ messages[-1].items() | first | first
messages | selectattr('role', 'equalto', 'user') | map(attribute='content') | join
messages | rejectattr('a') | list | length ~ [1, 2, 3] | select('odd') | join
[0, 1] | reject | join ~ ('t' if [] | select else 'f') ~ none | select | list | length
range(3) | join ~ range(5, 0, -2) | join ~ range(2, 2) | length ~ dict(a=1).a
'07' | int ~ '' | int
strftime_now('%d %b %Y, %B %-d %A %H:%M %%.') ~ (strftime_now is defined)
(1 is eq 1, 1 is ne(1), 1 is in [1], 2 is even, 0 is false, false is false, true is true) | join
bos_token ~ eos_token ~ tools ~ documents ~ add_generation_prompt ~ enable_thinking
""".strip().split("\n")

STATEMENTS = [
    *("{{ " + expression + " }}" for expression in EXPRESSIONS),
    "{% for v in [x, none, true, 1, 'a', [], {}, [] | select] %}"
    + "".join(
        "{{ v is " + test + " }}"
        for test in "defined undefined none boolean integer number float string mapping "
        "sequence iterable".split()
    )
    + "{% endfor %}",
    "{% for a in 'abcd' if a != 'b' %}{{ loop.index }}{{ loop.index0 }}{{ loop.first }}"
    "{{ loop.last }}{{ loop.length }}{{ loop.revindex }}{{ loop.revindex0 }}{{ loop.previtem }}"
    "{{ loop.nextitem }}{% for b in [1] %}{{ loop.depth }}{% endfor %}{{ loop.index }}{% endfor %}",
    "{% set a = 0 %}{% set n = namespace(a=0) %}{% for i in range(9) %}{{ a }}{% set a = a + 1 %}"
    "{% set n.a = n.a + 1 %}{% if i == 1 %}{% continue %}{% elif i == 3 %}{% break %}{% else %}"
    "{% set b = 1 %}{% endif %}{{ b }}{% endfor %}{{ a }}{{ n.a }}{{ b }}{{ i }}",
    "{% macro f(a, b=a + 1, c=none) %}{% set g = g ~ 'x' %}{{ a }}{{ b }}{{ c }}{{ g }}{{ i }}"
    "{{ f(a - 1) if a }}{% endmacro %}{% set g = 'g' %}{% for i in [2] %}{{ f(i, c=5) | upper }}"
    "{% endfor %}{{ g }}",
    "{% set a, b = 'x y'.split(' ') %}{% for k, v in {'p': 1, 'q': {'r': 2}.r} | items %}"
    "{{ k }}{{ v }}{{ a }}{{ b }}{% endfor %}",
    "{% set t | trim %} a {% set u = 1 %}{% endset %}{{ t }}{{ u }}{% filter upper %}b{{ t }}"
    "{% endfilter %}{% generation %}c{% endgeneration %}",
    "a\r\n  {% if 1 %}\r\nb\rc {{ 'd\r\ne\\\nf' }}\n{% endif %}\n\n",
]

# As Hugging Face's TRL names them.
PUBLISHED = """gemma3 gemma4 gemma4_v10 glm4_7 glm4moe gptoss llama3 llama3_1 llama3_2 mistral
    mistral_7b_v0_3 mistral_nemo mistral_v2 mistral_v3 phi3 phi3_5 phi4 phi4_mini qwen2_5 qwen3
    qwen3_5_nothink qwen3_5_think qwen3_6 qwen3_coder qwen3_instruct_2507 qwen3_thinking_2507
    smollm2 tinyllama""".split()

# Jinja renders all of these.
BEYOND_US = [
    "{{ messages | tojson }}",
    "{{ messages }}",
    "{{ 1 / 2 }}",
    "{{ 1.5 }}",
    "{{ 3 > 2 > 1 }}",
    "{{ 'é' | upper }}",
    "{{ 'a b'.split() | last }}",
    "{{ 'ab' * 2 }}",
    "{{ '%s' % 1 }}",
    "{{ 9223372036854775807 + 1 }}",
    "{{ pad_token }}",
    "{{ strftime_now('%f') }}",
    "{{ 'a' if messages[0]['items'] }}",
    "{{ messages | map(attribute='content.0') | join }}",
    "{% set s = [1] | select %}{{ s | join }}{{ s | join }}",
    "{% set n = namespace() %}{% for i in [1, 2] if not n.a %}{% set n.a = 1 %}.{% endfor %}",
    "{% for i in [1] %}{{ loop is iterable }}{% endfor %}",
    "{% for i in [1] %}{{ bos_token }}{% endfor %}{% set bos_token = '' %}",
    "{% for i in [] %}{% else %}none{% endfor %}",
    "{% raw %}{{ x }}{% endraw %}",
]


def ours(cases):
    fields = "".join(f"{field}\0" for case in cases for field in case)
    done = subprocess.run(
        [BUILD / "tests/core/text/render_chat"],
        input=fields.encode(),
        stdout=subprocess.PIPE,
        check=True,
    )
    return done.stdout.decode(errors="replace").split("\0")[:-1]


def environment():
    """With the settings of Transformers."""
    if not jinja2:
        raise unittest.SkipTest("needs Python's jinja2")

    class Generation(jinja2.ext.Extension):
        tags = {"generation"}

        def parse(self, parser):
            next(parser.stream)
            return jinja2.nodes.Scope(parser.parse_statements(["name:endgeneration"], True))

    def raise_exception(message):
        raise jinja2.TemplateError(message)

    made = jinja2.sandbox.ImmutableSandboxedEnvironment(
        trim_blocks=True, lstrip_blocks=True, extensions=[jinja2.ext.loopcontrols, Generation]
    )
    made.globals.update(raise_exception=raise_exception, strftime_now=NOW.strftime)
    return made


def theirs(template, system, user, thinking):
    messages = [{"role": "system", "content": system}] if system else []
    given = {"enable_thinking": thinking == ON} if thinking else {}
    return template.render(
        messages=[*messages, {"role": "user", "content": user}],
        add_generation_prompt=True,
        tools=None,
        documents=None,
        bos_token="<s>",
        eos_token="</s>",
        **given,
    )


class Templates(unittest.TestCase):
    maxDiff = None

    def assert_all_agree(self, sources, chats=CHATS, may_fail=False):
        """`sources` has templates by name. If Jinja `may_fail` and does, we must too."""
        self.assertTrue(sources)
        jinja = environment()
        results = iter(ours((source, *chat) for source in sources.values() for chat in chats))
        for name, source in sources.items():
            template = jinja.from_string(source)
            for index, (chat, result) in enumerate(zip(chats, results)):
                with self.subTest(name, chat=index):
                    try:
                        expected = theirs(template, *chat)
                    except (jinja2.TemplateError, TypeError) as error:
                        self.assertTrue(may_fail, error)
                        self.assertEqual(result[0], "!")
                    else:
                        self.assertEqual(result, "=" + expected)

    def test_the_language(self):
        self.assert_all_agree({source: source for source in STATEMENTS})

    def test_white_space_around_tags(self):
        marks = ("", "-", "+")
        parts = ["a", " ", "  ", "\t", "\n", "\n", "\u00a0", "{{ 1 }}", "{{- 1 -}}", "{{+ 1 }}"]
        for before, after in itertools.product(marks, marks):
            parts += [f"{{%{before} set a = 1 {after}%}}", f"{{#{before} c {after}#}}"]
        generator = random.Random(1)
        weights = [6] * 7 + [1] * (len(parts) - 7)
        sources = ["".join(generator.choices(parts, weights, k=12)) for _ in range(400)]
        self.assert_all_agree({repr(source): source for source in sources}, CHATS[:1])

    def test_what_we_lack_is_an_error_once_it_is_reached(self):
        for source, result in zip(BEYOND_US, ours((source, *CHATS[0]) for source in BEYOND_US)):
            self.assertRegex(result, "^!line 1: ", source)
        unreached = "{% if tools %}{{ tools | tojson(indent=1.5) }}{% endif %}fine"
        self.assertEqual(ours([(unreached, *CHATS[0])]), ["=fine"])

    def test_a_template_cannot_run_for_ever_or_fill_the_memory(self):
        loop = "{% set n = namespace(v=START) %}{% for i in range(99) %}{% set n.v = NEXT %}"
        sources = [
            "{% for i in range(999999999999) %}{% endfor %}",
            "{% set r = range(999) %}" + "{% for i in r %}" * 4 + "{% endfor %}" * 4,
            "{% macro f() %}{{ f() }}{% endmacro %}{{ f() }}",
            loop.replace("START", "'a'").replace("NEXT", "n.v + n.v") + "{% endfor %}",
            loop.replace("START", "1").replace("NEXT", "[n.v, n.v]")
            + "{% endfor %}{{ n.v == n.v }}",
            "{{ " + "(" * 9999 + ")" * 9999 + " }}",
            "{{ 1" + " + 1" * 9999 + " }}",
            "{% if 1 %}" * 9999,
        ]
        for source, result in zip(sources, ours((source, *CHATS[0]) for source in sources)):
            self.assertRegex(result, "^!.*(too much time or memory|too deeply)", source[:80])

    def test_a_long_prompt_is_within_the_limits(self):
        source = "{% set t = messages[0].content | trim %}{{ t[:9] + t[9:].replace('?', '!') }}"
        prompt = "why is the sky blue? " * 200_000
        self.assertTrue(
            ours([(source, "", prompt, UNSET)]) == ["=" + prompt[:-1].replace("?", "!")]
        )

    def test_the_template_of_a_real_folder(self):
        config = outside("INFERPROF_TEST_MODEL") / "tokenizer_config.json"
        self.assert_all_agree({"SmolLM2": json.loads(config.read_text())["chat_template"]})

    def test_the_template_of_a_real_mixture(self):
        config = outside("INFERPROF_TEST_EXPERTS_MODEL") / "tokenizer_config.json"
        self.assert_all_agree({"Granite": json.loads(config.read_text())["chat_template"]})

    def test_published_templates(self):
        folder = outside("INFERPROF_TEST_TEMPLATES")
        sources = {name: (folder / f"{name}.jinja").read_text() for name in PUBLISHED}
        self.assert_all_agree(sources, CHATS, may_fail=True)


if __name__ == "__main__":
    main()
