/* Files that people mistake for a model, or that a failed download leaves in its place. */
#include "internal.h"

#include <string.h>

#define WEB_PAGE                                                                                   \
    "an HTML page, as a failed download leaves behind; download the file itself, or use "          \
    "hf:OWNER/NAME/FILE.gguf"
#define OLD_GGML "a model in the GGML format that came before GGUF; get a GGUF version of it"

static const struct {
    size_t offset;
    const char *mark; /* in either case */
    const char *description;
} kinds[] = {
    {0, "<!doctype", WEB_PAGE},
    {0, "<html", WEB_PAGE},
    {0, "<?xml", "an XML page, as a failed download leaves behind; download the file again"},
    {0, "version https://git-lfs",
     "a Git LFS pointer; run `git lfs pull` in its repository to get the real file"},
    {0, "lmgg", OLD_GGML},
    {0, "fmgg", OLD_GGML},
    {0, "tjgg", OLD_GGML},
    {0, "PK\x03\x04", "a ZIP archive or a PyTorch checkpoint; use GGUF or safetensors weights"},
    {0, "\x1f\x8b", "compressed with gzip; unpack it first"},
    {0, "\xff\xfe", "UTF-16 text"},
    {0, "\xfe\xff", "UTF-16 text"},
    {8, "{\"", "a safetensors file; name its folder, with config.json and tokenizer.json in it"},
    {0, "{", "JSON text; for a Hugging Face model, name its folder"},
};

const char *ifp_recognise_foreign(const char *start, size_t length)
{
    if (length == 0)
        return "empty; the download or copy may have failed";
    size_t blank = 0; /* pages often begin with empty lines */
    while (blank < length && start[blank] != '\0' && strchr(" \t\r\n", start[blank]))
        blank++;
    for (size_t i = 0; i < IFP_COUNT(kinds); i++) {
        size_t offset = kinds[i].offset ? kinds[i].offset : blank;
        size_t bytes = strlen(kinds[i].mark);
        if (offset + bytes <= length && strncasecmp(start + offset, kinds[i].mark, bytes) == 0)
            return kinds[i].description;
    }
    return NULL;
}
