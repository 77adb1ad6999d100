/* A sweep's runs would bury its progress in their output, so that goes to a nameless file. */
#include "sweep.h"

#include <ctype.h>
#include <errno.h>
#include <fcntl.h>
#include <unistd.h>

#define TAIL_BYTES 300

ifp_status ifp_record_quietly(const ifp_record_options *options, FILE *log, ifp_record_result *out,
                              ifp_error *err)
{
    fflush(NULL);
    int nothing = open("/dev/null", O_RDONLY | O_CLOEXEC);
    const int targets[] = {nothing, fileno(log), fileno(log)};
    int saved[IFP_COUNT(targets)];
    bool ready =
        nothing >= 0 && ftruncate(fileno(log), 0) == 0 && lseek(fileno(log), 0, SEEK_SET) == 0;
    for (int fd = 0; fd < (int)IFP_COUNT(targets); fd++) {
        saved[fd] = ready ? fcntl(fd, F_DUPFD_CLOEXEC, STDERR_FILENO + 1) : -1;
        ready = saved[fd] >= 0 && dup2(targets[fd], fd) >= 0;
    }
    ifp_status status = ready
                            ? ifp_record(options, out, err)
                            : ifp_fail_errno(err, IFP_ERR_SYSTEM, "cannot redirect a run's output");
    for (int fd = 0; fd < (int)IFP_COUNT(targets) && saved[fd] >= 0; fd++) {
        dup2(saved[fd], fd);
        close(saved[fd]);
    }
    if (nothing >= 0)
        close(nothing);
    return status;
}

void ifp_last_line(FILE *log, ifp_text *line)
{
    char tail[TAIL_BYTES];
    off_t size = lseek(fileno(log), 0, SEEK_END);
    ssize_t end = pread(fileno(log), tail, sizeof tail, size > TAIL_BYTES ? size - TAIL_BYTES : 0);
    while (end > 0 && isspace((unsigned char)tail[end - 1]))
        end--;
    ssize_t start = end;
    while (start > 0 && tail[start - 1] != '\n')
        start--;
    if (start < end)
        ifp_text_append(line, tail + start, (size_t)(end - start));
}

ifp_score ifp_score_log(FILE *log, ifp_score_reader *reader, double wall_s)
{
    char bytes[65536];
    off_t size = lseek(fileno(log), 0, SEEK_END); /* a child in the background may write on */
    ssize_t length;
    for (off_t at = 0; at < size && (length = pread(fileno(log), bytes, sizeof bytes, at)) > 0;
         at += length)
        ifp_score_reader_feed(reader, 0, bytes, (size_t)length);
    return ifp_score_reader_finish(reader, wall_s);
}
