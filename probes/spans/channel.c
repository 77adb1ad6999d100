#include "channel.h"

#include <errno.h>
#include <fcntl.h>
#include <inferprof/clock.h>
#include <inferprof/memory.h>
#include <inferprof/random.h>
#include <inferprof/text.h>
#include <poll.h>
#include <stdalign.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/epoll.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

#define SOCKET_TYPE (SOCK_SEQPACKET | SOCK_NONBLOCK | SOCK_CLOEXEC)
#define ANSWER_PATIENCE_MS 1000

/* One byte, with room for one descriptor. */
typedef struct {
    struct msghdr header;
    struct iovec part;
    alignas(struct cmsghdr) char control[CMSG_SPACE(sizeof(int))];
    char byte;
} fd_message;

static void prepare_message(fd_message *message)
{
    *message = (fd_message){.part = {.iov_base = &message->byte, .iov_len = 1}};
    message->header.msg_iov = &message->part;
    message->header.msg_iovlen = 1;
    message->header.msg_control = message->control;
    message->header.msg_controllen = CMSG_LEN(sizeof(int));
}

static socklen_t abstract_address(const char *name, struct sockaddr_un *address)
{
    *address = (struct sockaddr_un){.sun_family = AF_UNIX};
    size_t length = strnlen(name, sizeof address->sun_path - 1);
    memcpy(address->sun_path + 1, name, length);
    return (socklen_t)(offsetof(struct sockaddr_un, sun_path) + 1 + length);
}

/* Any user can see and reach an abstract socket. Returns the peer's pid, or -1 for a stranger. */
static int trusted_peer(int connection)
{
    struct ucred peer;
    socklen_t size = sizeof peer;
    if (getsockopt(connection, SOL_SOCKET, SO_PEERCRED, &peer, &size) != 0)
        return -1;
    return peer.uid == geteuid() || peer.uid == 0 ? peer.pid : -1;
}

/* -1 if no recorder listens. */
static int connect_to_recorder(void)
{
    const char *name = getenv(CHANNEL_VARIABLE);
    int connection = name && name[0] ? socket(AF_UNIX, SOCKET_TYPE, 0) : -1;
    if (connection < 0)
        return -1;
    struct sockaddr_un address;
    socklen_t length = abstract_address(name, &address);
    if (connect(connection, (struct sockaddr *)&address, length) == 0 &&
        trusted_peer(connection) >= 0)
        return connection;
    close(connection);
    return -1;
}

/* The seal lets the recorder read its mapping with no risk of a bus error. */
ifp_status ifp_channel_make_memory(size_t bytes, int *memory_fd, void **memory, ifp_error *err)
{
    int fd = memfd_create("inferprof-probe", MFD_CLOEXEC | MFD_ALLOW_SEALING);
    if (fd < 0)
        return ifp_fail_errno(err, IFP_ERR_SYSTEM, "cannot make the probes' memory: memfd_create");
    void *base = MAP_FAILED;
    if (ftruncate(fd, (off_t)bytes) == 0 &&
        fcntl(fd, F_ADD_SEALS, F_SEAL_SHRINK | F_SEAL_GROW | F_SEAL_SEAL) == 0)
        base = mmap(NULL, bytes, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
    if (base == MAP_FAILED) {
        ifp_status status = ifp_fail_errno(err, IFP_ERR_MEMORY, "cannot map %s for the probes",
                                           ifp_format_bytes((double)bytes).text);
        close(fd);
        return status;
    }
    madvise(base, bytes, MADV_DONTDUMP); /* a core dump would fill every hole */
    *memory_fd = fd;
    *memory = base;
    return IFP_OK;
}

void ifp_channel_offer(int memory_fd)
{
    int connection = connect_to_recorder();
    if (connection < 0)
        return;
    fd_message message;
    prepare_message(&message);
    struct cmsghdr *rights = (struct cmsghdr *)message.control;
    rights->cmsg_level = SOL_SOCKET;
    rights->cmsg_type = SCM_RIGHTS;
    rights->cmsg_len = CMSG_LEN(sizeof memory_fd);
    memcpy(CMSG_DATA(rights), &memory_fd, sizeof memory_fd);
    sendmsg(connection, &message.header, MSG_NOSIGNAL);
    close(connection);
}

void ifp_channel_ask(void)
{
    int connection = connect_to_recorder();
    if (connection < 0)
        return;
    shutdown(connection, SHUT_WR);
    poll(&(struct pollfd){.fd = connection, .events = POLLIN}, 1, ANSWER_PATIENCE_MS);
    close(connection);
}

static int watch(const probe_channel *channel, int fd)
{
    return epoll_ctl(channel->events, EPOLL_CTL_ADD, fd, &(struct epoll_event){.events = EPOLLIN});
}

ifp_status ifp_channel_open(probe_channel *channel, ifp_error *err)
{
    *channel = (probe_channel){.events = epoll_create1(EPOLL_CLOEXEC), .listener = -1};
    snprintf(channel->variable, sizeof channel->variable, CHANNEL_VARIABLE "=inferprof-%d-%016llx",
             (int)getpid(), (unsigned long long)ifp_mix64(ifp_now_ns() ^ (uintptr_t)channel));
    struct sockaddr_un address;
    socklen_t length = abstract_address(channel->variable + sizeof CHANNEL_VARIABLE, &address);
    if (channel->events >= 0)
        channel->listener = socket(AF_UNIX, SOCKET_TYPE, 0);
    if (channel->listener < 0 ||
        bind(channel->listener, (struct sockaddr *)&address, length) != 0 ||
        listen(channel->listener, SOMAXCONN) != 0 || watch(channel, channel->listener) != 0)
        return ifp_fail_errno(err, IFP_ERR_SYSTEM, "cannot open a local socket for the probes");
    return IFP_OK;
}

void ifp_channel_close(probe_channel *channel)
{
    for (size_t i = 0; i < channel->waiting_count; i++)
        close(channel->waiting[i].connection);
    free(channel->waiting);
    if (channel->listener >= 0)
        close(channel->listener);
    if (channel->events >= 0)
        close(channel->events);
}

static void accept_one(probe_channel *channel, int connection)
{
    if (trusted_peer(connection) >= 0 &&
        ifp_array_reserve(&channel->waiting, &channel->waiting_capacity, channel->waiting_count + 1,
                          sizeof *channel->waiting) &&
        watch(channel, connection) == 0)
        channel->waiting[channel->waiting_count++] = (channel_caller){.connection = connection};
    else
        close(connection);
}

/* False if the message is still to come. *memory_fd is -1 if it held no descriptor. */
static bool receive(int connection, int *memory_fd)
{
    fd_message message;
    prepare_message(&message);
    ssize_t got = recvmsg(connection, &message.header, MSG_CMSG_CLOEXEC);
    if (got < 0 && errno == EAGAIN)
        return false;
    const struct cmsghdr *rights = got >= 0 ? CMSG_FIRSTHDR(&message.header) : NULL;
    *memory_fd = -1;
    if (rights && rights->cmsg_level == SOL_SOCKET && rights->cmsg_type == SCM_RIGHTS &&
        rights->cmsg_len == CMSG_LEN(sizeof *memory_fd))
        memcpy(memory_fd, CMSG_DATA(rights), sizeof *memory_fd);
    return true;
}

static void hang_up(probe_channel *channel, channel_caller *caller)
{
    epoll_ctl(channel->events, EPOLL_CTL_DEL, caller->connection, NULL);
    close(caller->connection);
    *caller = channel->waiting[--channel->waiting_count];
}

bool ifp_channel_take(probe_channel *channel, int *memory_fd, int *pid)
{
    for (size_t i = 0;;) {
        if (i == channel->waiting_count) {
            int fresh = accept4(channel->listener, NULL, NULL, SOCK_NONBLOCK | SOCK_CLOEXEC);
            if (fresh < 0)
                return false;
            accept_one(channel, fresh);
            continue;
        }
        channel_caller *caller = &channel->waiting[i];
        bool spoke = !caller->asks && receive(caller->connection, memory_fd);
        if (spoke && *memory_fd >= 0) {
            *pid = trusted_peer(caller->connection);
            hang_up(channel, caller);
            return true;
        }
        caller->asks |= spoke;
        i++;
    }
}

void ifp_channel_answer(probe_channel *channel)
{
    for (size_t i = channel->waiting_count; i-- > 0;)
        if (channel->waiting[i].asks)
            hang_up(channel, &channel->waiting[i]);
}
