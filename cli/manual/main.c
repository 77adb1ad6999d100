/* inferprof-manual TEMPLATE OUTPUT: the build's tool that fills in the man page or the completion.
 */
#include "console.h"
#include "parts.h"

#include <inferprof/file.h>
#include <string.h>

#define MOST_TEMPLATE_BYTES (1 << 20)

static const struct {
    const char *line;
    void (*write)(FILE *out);
} parts[] = {
    {".\\\" @TITLE@", cli_write_page_title},
    {".\\\" @OVERVIEW@", cli_write_page_overview},
    {".\\\" @COMMANDS@", cli_write_page_commands},
    {"# @TABLES@", cli_write_completion_tables},
};

static ifp_status fill_in(char *rest, const char *path, ifp_error *err)
{
    ifp_output output;
    IFP_TRY(ifp_output_open(path, IFP_OUTPUT_REPLACE, &output, err));
    while (rest && *rest) {
        const char *line = strsep(&rest, "\n");
        size_t at = 0;
        while (at < IFP_COUNT(parts) && strcmp(line, parts[at].line) != 0)
            at++;
        if (at < IFP_COUNT(parts))
            parts[at].write(output.stream);
        else
            fprintf(output.stream, "%s\n", line);
    }
    return ifp_output_commit(&output, err);
}

int main(int argc, char **argv)
{
    ifp_error err;
    ifp_text template = {0};
    ifp_status status =
        argc == 3 ? ifp_file_read(argv[1], MOST_TEMPLATE_BYTES, &template, &err)
                  : ifp_fail(&err, IFP_ERR_USAGE, "usage: inferprof-manual TEMPLATE OUTPUT");
    if (status == IFP_OK)
        status = fill_in(template.data, argv[2], &err);
    ifp_text_release(&template);
    return cli_finish(status, &err);
}
