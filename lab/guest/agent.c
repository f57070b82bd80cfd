/*
 * Process 1 of a lab guest: run commands for the host over virtio-serial
 *
 * Every command has a channel on the one port. Each direction of a channel
 * is paced by credits, so that a slow reader holds up only its own command.
 * hfi_lab/protocol.py describes the frames.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later
 */

#include <dirent.h>
#include <err.h>
#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <pty.h>
#include <signal.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <sys/signalfd.h>
#include <sys/wait.h>
#include <unistd.h>

#define MAX_PAYLOAD     (256 * 1024)
#define WINDOW          (256 * 1024)
#define MAX_COMMANDS    256

/* The most that a pipe can hold when its writer exits */
#define MAX_PIPE_SIZE   (1024 * 1024)

#define STATUS_CANNOT_RUN   126
#define STATUS_NOT_FOUND    127
#define STATUS_SIGNAL_BASE  128

typedef enum FrameKind {
    FRAME_STDIN, FRAME_STDOUT, FRAME_STDERR, FRAME_START, FRAME_START_TTY,
    FRAME_RESIZE, FRAME_CREDIT, FRAME_EXIT, FRAME_CANCEL, FRAME_PING,
} FrameKind;

typedef struct Frame {
    uint32_t channel;
    uint32_t kind;
    uint32_t length;
    union {
        char data[MAX_PAYLOAD];
        uint32_t number;
        struct winsize window_size;
    };
} Frame;

#define HEADER_SIZE offsetof(Frame, data)

typedef enum CommandState {
    COMMAND_FREE,
    COMMAND_RUNNING,
    COMMAND_EXITED,     /* its last output has still to be sent */
    COMMAND_DETACHED,   /* what its background children print is dropped */
} CommandState;

typedef struct Command {
    CommandState state;
    uint32_t channel;
    pid_t pid;
    uint32_t status;
    int fd[3];              /* our ends of its standard streams, or -1 */
    uint32_t credit;        /* output that the host has room for */
    ssize_t drain_budget;   /* keeps a talkative child from delaying the exit */
    char *input;            /* not yet taken by the command */
    size_t input_length;
    bool input_ended;
} Command;

static int port;
static Command commands[MAX_COMMANDS];
static Frame incoming, outgoing;

#define FOR_EACH_COMMAND(cmd) \
    for (Command *cmd = commands; cmd < commands + MAX_COMMANDS; cmd++)

/* Send the payload that is already in the outgoing frame. */
static void send_frame(uint32_t channel, FrameKind kind, size_t length)
{
    outgoing.channel = channel;
    outgoing.kind = kind;
    outgoing.length = length;
    for (size_t done = 0; done < HEADER_SIZE + length;) {
        ssize_t n = write(port, (char *)&outgoing + done,
                          HEADER_SIZE + length - done);

        if (n < 0) {
            err(EXIT_FAILURE, "write to the host");
        }
        done += n;
    }
}

static void send_number(uint32_t channel, FrameKind kind, uint32_t number)
{
    outgoing.number = number;
    send_frame(channel, kind, sizeof(number));
}

static void receive(void *buffer, size_t length)
{
    for (size_t done = 0; done < length;) {
        ssize_t n = read(port, (char *)buffer + done, length - done);

        if (n < 0) {
            err(EXIT_FAILURE, "read from the host");
        }
        if (n == 0) {
            /* The host's end is not open; there is nothing to poll for. */
            usleep(10000);
        }
        done += n;
    }
}

static void close_stream(int *fd)
{
    if (*fd >= 0) {
        close(*fd);
        *fd = -1;
    }
}

static bool is_attached(const Command *cmd)
{
    return cmd->state == COMMAND_RUNNING || cmd->state == COMMAND_EXITED;
}

static void detach(Command *cmd)
{
    cmd->state = COMMAND_DETACHED;
    close_stream(&cmd->fd[STDIN_FILENO]);
    free(cmd->input);
    cmd->input = NULL;
    cmd->input_length = 0;
}

/* In the child: replace it with the NUL-terminated words of the frame. */
static void exec_words(char *words, size_t length)
{
    char **argv = calloc(length + 1, sizeof(*argv));
    size_t argc = 0;
    sigset_t none;

    for (size_t at = 0; argv && at < length; at += strlen(words + at) + 1) {
        argv[argc++] = words + at;
    }
    if (argc == 0) {
        _exit(STATUS_CANNOT_RUN);
    }
    sigemptyset(&none);
    sigprocmask(SIG_SETMASK, &none, NULL);
    execvp(argv[0], argv);
    err(errno == ENOENT ? STATUS_NOT_FOUND : STATUS_CANNOT_RUN, "%s", argv[0]);
}

static pid_t fork_with_pipes(int ours[3])
{
    int theirs[3] = { -1, -1, -1 };
    pid_t pid = -1;
    int i;

    for (i = 0; i < 3; i++) {
        int ends[2];

        if (pipe2(ends, O_CLOEXEC) < 0) {
            break;
        }
        ours[i] = ends[i == STDIN_FILENO];
        theirs[i] = ends[i != STDIN_FILENO];
    }
    if (i == 3) {
        pid = fork();
    }
    for (i = 0; i < 3; i++) {
        if (pid == 0) {
            dup2(theirs[i], i);
        }
        close_stream(&theirs[i]);
    }
    if (pid == 0) {
        setsid();
    }
    return pid;
}

static pid_t fork_with_tty(int ours[3], const struct winsize *size)
{
    pid_t pid = forkpty(&ours[STDIN_FILENO], NULL, NULL, size);

    if (pid > 0) {
        fcntl(ours[STDIN_FILENO], F_SETFD, FD_CLOEXEC);
        ours[STDOUT_FILENO] = fcntl(ours[STDIN_FILENO], F_DUPFD_CLOEXEC, 0);
    }
    return pid;
}

static void refuse(uint32_t channel, const char *reason)
{
    send_frame(channel, FRAME_STDERR,
               snprintf(outgoing.data, MAX_PAYLOAD, "%s: %s\n",
                        program_invocation_short_name, reason));
    send_number(channel, FRAME_EXIT, STATUS_CANNOT_RUN);
}

static void start_command(Command *cmd, Frame *frame)
{
    bool tty = frame->kind == FRAME_START_TTY;
    size_t words_at = tty ? sizeof(frame->window_size) : 0;

    *cmd = (Command) {
        .state = COMMAND_RUNNING,
        .channel = frame->channel,
        .fd = { -1, -1, -1 },
        .credit = WINDOW,
        .drain_budget = MAX_PIPE_SIZE,
        .input = malloc(WINDOW),
        .pid = -1,
    };
    if (cmd->input) {
        cmd->pid = tty ? fork_with_tty(cmd->fd, &frame->window_size)
                       : fork_with_pipes(cmd->fd);
    }
    if (cmd->pid == 0) {
        exec_words(frame->data + words_at, frame->length - words_at);
    }
    if (cmd->pid < 0) {
        refuse(cmd->channel, strerror(errno));
        detach(cmd);
        return;
    }
    for (int i = 0; i < 3; i++) {
        fcntl(cmd->fd[i], F_SETFL, O_NONBLOCK);
    }
    send_number(cmd->channel, FRAME_CREDIT, WINDOW);
}

/* Shells and timeout(1) make process groups, so go by the session. */
static void kill_session(pid_t leader)
{
    DIR *proc = opendir("/proc");
    struct dirent *entry;

    kill(leader, SIGKILL);
    kill(-leader, SIGKILL);
    if (!proc) {
        return;
    }
    while ((entry = readdir(proc))) {
        pid_t pid = atoi(entry->d_name);

        if (pid > 0 && getsid(pid) == leader) {
            kill(pid, SIGKILL);
        }
    }
    closedir(proc);
}

static void handle_command_frame(Command *cmd, const Frame *frame)
{
    switch (frame->kind) {
    case FRAME_STDIN:
        if (frame->length <= WINDOW - cmd->input_length) {
            memcpy(cmd->input + cmd->input_length, frame->data, frame->length);
            cmd->input_length += frame->length;
        }
        cmd->input_ended = frame->length == 0;
        break;
    case FRAME_RESIZE:
        ioctl(cmd->fd[STDOUT_FILENO], TIOCSWINSZ, &frame->window_size);
        break;
    case FRAME_CREDIT:
        cmd->credit += frame->number;
        break;
    case FRAME_CANCEL:
        kill_session(cmd->pid);
        detach(cmd);
        break;
    case FRAME_PING:
        send_frame(cmd->channel, FRAME_PING, 0);
        break;
    default:
        warnx("unknown frame kind %u", frame->kind);
    }
}

static void handle_frame(void)
{
    bool starts;

    receive(&incoming, HEADER_SIZE);
    if (incoming.length > MAX_PAYLOAD) {
        errx(EXIT_FAILURE, "oversized frame from the host");
    }
    receive(incoming.data, incoming.length);

    starts = incoming.kind == FRAME_START || incoming.kind == FRAME_START_TTY;
    FOR_EACH_COMMAND(cmd) {
        if (starts && cmd->state == COMMAND_FREE) {
            start_command(cmd, &incoming);
            return;
        }
        if (!starts && is_attached(cmd) && cmd->channel == incoming.channel) {
            handle_command_frame(cmd, &incoming);
            return;
        }
    }
    if (starts) {
        refuse(incoming.channel, "too many commands are running");
    }
}

static void reap_children(int signals)
{
    struct signalfd_siginfo info;
    int status;
    pid_t pid;

    if (read(signals, &info, sizeof(info)) < 0) {
        err(EXIT_FAILURE, "signalfd");
    }
    while ((pid = waitpid(-1, &status, WNOHANG)) > 0) {
        FOR_EACH_COMMAND(cmd) {
            if (cmd->state == COMMAND_RUNNING && cmd->pid == pid) {
                cmd->state = COMMAND_EXITED;
                cmd->status = WIFEXITED(status) ? WEXITSTATUS(status) :
                              STATUS_SIGNAL_BASE + WTERMSIG(status);
            }
        }
    }
}

static void feed_input(Command *cmd)
{
    int *fd = &cmd->fd[STDIN_FILENO];

    if (*fd >= 0 && cmd->input_length) {
        ssize_t n = write(*fd, cmd->input, cmd->input_length);

        if (n > 0) {
            cmd->input_length -= n;
            memmove(cmd->input, cmd->input + n, cmd->input_length);
            send_number(cmd->channel, FRAME_CREDIT, n);
        } else if (errno != EAGAIN) {
            close_stream(fd);
        }
    }
    if (cmd->input_ended && !cmd->input_length) {
        close_stream(fd);
    }
}

static size_t output_room(const Command *cmd)
{
    return is_attached(cmd) ? MIN(cmd->credit, MAX_PAYLOAD) : MAX_PAYLOAD;
}

/* Pass on one read's worth of a stream; return whether it had run dry. */
static bool forward_output(Command *cmd, int stream)
{
    ssize_t n;

    if (cmd->fd[stream] < 0) {
        return true;
    }
    if (!output_room(cmd)) {
        return false;
    }
    n = read(cmd->fd[stream], outgoing.data, output_room(cmd));
    if (n <= 0) {
        if (n == 0 || errno != EAGAIN) {
            close_stream(&cmd->fd[stream]);
        }
        return true;
    }
    if (is_attached(cmd)) {
        cmd->credit -= n;
        send_frame(cmd->channel, stream, n);
    }
    if (cmd->state == COMMAND_EXITED) {
        cmd->drain_budget -= n;
    }
    return false;
}

static void advance(Command *cmd)
{
    bool stdout_dry, stderr_dry;

    feed_input(cmd);
    stdout_dry = forward_output(cmd, STDOUT_FILENO);
    stderr_dry = forward_output(cmd, STDERR_FILENO);

    if (cmd->state == COMMAND_EXITED &&
        ((stdout_dry && stderr_dry) || cmd->drain_budget < 0)) {
        send_number(cmd->channel, FRAME_EXIT, cmd->status);
        detach(cmd);
    }
    if (cmd->state == COMMAND_DETACHED &&
        cmd->fd[STDOUT_FILENO] < 0 && cmd->fd[STDERR_FILENO] < 0) {
        cmd->state = COMMAND_FREE;
    }
}

static void wait_for_work(int signals)
{
    struct pollfd fds[2 + 3 * MAX_COMMANDS] = {
        { .fd = port, .events = POLLIN },
        { .fd = signals, .events = POLLIN },
    };
    nfds_t count = 2;
    int timeout = -1;

    FOR_EACH_COMMAND(cmd) {
        if (cmd->state == COMMAND_FREE) {
            continue;
        }
        if (cmd->input_length) {
            fds[count++] = (struct pollfd) { cmd->fd[0], POLLOUT, 0 };
        }
        if (output_room(cmd)) {
            fds[count++] = (struct pollfd) { cmd->fd[1], POLLIN, 0 };
            fds[count++] = (struct pollfd) { cmd->fd[2], POLLIN, 0 };
            if (cmd->state == COMMAND_EXITED) {
                timeout = 0;
            }
        }
    }
    poll(fds, count, timeout);
    if (fds[1].revents) {
        reap_children(signals);
    }
    if (fds[0].revents) {
        handle_frame();
    }
}

int main(int argc, char **argv)
{
    sigset_t blocked;
    int signals;

    if (argc != 2) {
        errx(2, "usage: %s PORT", argv[0]);
    }
    port = open(argv[1], O_RDWR | O_CLOEXEC);
    if (port < 0) {
        err(EXIT_FAILURE, "%s", argv[1]);
    }

    sigemptyset(&blocked);
    sigaddset(&blocked, SIGCHLD);
    signals = signalfd(-1, &blocked, SFD_CLOEXEC);
    sigaddset(&blocked, SIGPIPE);
    sigprocmask(SIG_BLOCK, &blocked, NULL);

    for (;;) {
        wait_for_work(signals);
        FOR_EACH_COMMAND(cmd) {
            if (cmd->state != COMMAND_FREE) {
                advance(cmd);
            }
        }
    }
}
