#include "wire.h"

#include <errno.h>
#include <sys/socket.h>

bool ifp_frame_send(int fd, link_frame_kind kind, int number, const void *content, size_t bytes)
{
    int32_t header[] = {(int32_t)kind, number};
    struct iovec parts[] = {{header, sizeof header}, {(void *)content, bytes}};
    struct msghdr message = {.msg_iov = parts, .msg_iovlen = IFP_COUNT(parts)};
    ssize_t sent;
    while ((sent = sendmsg(fd, &message, MSG_NOSIGNAL)) < 0 && errno == EINTR)
        continue;
    return sent >= 0;
}

bool ifp_frame_receive(int fd, link_frame *frame)
{
    /* A peer that left with frames unread causes one ECONNRESET, ahead of its last words. */
    ssize_t length;
    while ((length = recv(fd, frame, FRAME_MAX_BYTES, 0)) < 0 &&
           (errno == EINTR || errno == ECONNRESET))
        continue;
    if (length < (ssize_t)FRAME_HEADER_BYTES)
        return false;
    frame->bytes = (size_t)length - FRAME_HEADER_BYTES;
    frame->content[frame->bytes] = '\0';
    return true;
}
