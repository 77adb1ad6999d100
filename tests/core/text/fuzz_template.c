/* Any chat template gives a text of bounded size or a message, and the same one every time. */
#include "fuzz.h"

#include <inferprof/chat.h>
#include <stdlib.h>
#include <string.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    static const char user[] = " é \xff\0<b> ";
    const ifp_chat chat = {
        .system = {"be brief", 8}, .user = {user, sizeof user - 1}, .bos = {"<s>", 3}};
    ifp_string source = {(const char *)data, size};
    ifp_text first = {0}, second = {0};
    ifp_error err = {0};
    ifp_status status = ifp_chat_render(source, &chat, &first, &err);
    if (status != IFP_OK ? first.data || !err.message[0] : first.length > 16 << 20)
        abort();
    if (ifp_chat_render(source, &chat, &second, NULL) != status || first.length != second.length ||
        memcmp(ifp_text_string(&first), ifp_text_string(&second), first.length) != 0)
        abort();
    ifp_text_release(&first);
    ifp_text_release(&second);
    return 0;
}

bool fuzz_seed(size_t index, ifp_text *seed)
{
    static const char *const seeds[] = {
        "{{- bos_token }}\r\n  {% for m in messages[::-1] if m.role not in ('a',) %}\n"
        "{{ loop.index0 ~ m['content'] | trim + '\\x41\\u00e9\\n' }}{# c -#} {% break %}{% endfor "
        "%}",
        "{% macro f(a, b=2) %}{{ f(a - 1) if a > 0 else -b // 3 % 2 }}{% endmacro %}{{ f(3) }}"
        "{% set n = namespace(v=[1]) %}{% set n.v = n.v + range(1, 9, 2) | list %}{{ n.v[1:] | "
        "join }}",
        "{% set t | upper %}a{% endset %}{{ t.replace('A', 'b', 1).split('b')[-1].strip('c') }}"
        "{% for k, v in {'a': none}.items() %}{{ k is eq v }}{% endfor %}{{ strftime_now('%-d %b') "
        "}}",
        "{% if tools is defined and x | default(0) %}{{ raise_exception('no') }}{% elif 1 %}"
        "{{ messages | selectattr('role', 'ne', 'a') | map(attribute='content') | last }}"
        "{{ messages.1.get('content')[1:-1] | length }}{% else %}{{ 1.5 }}{% endif %}",
    };
    if (index < IFP_COUNT(seeds))
        ifp_text_puts(seed, seeds[index]);
    return index < IFP_COUNT(seeds);
}
