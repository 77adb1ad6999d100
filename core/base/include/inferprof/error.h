/* Status codes and error messages. Libraries return these; they never print or exit. */
#ifndef INFERPROF_ERROR_H
#define INFERPROF_ERROR_H

/* Marks what a shared object exports. */
#define IFP_API __attribute__((visibility("default")))

/** Later versions may add failures at the end. */
typedef enum {
    IFP_OK = 0,
    IFP_ERR_USAGE,       /* a bad argument or option */
    IFP_ERR_NOT_FOUND,   /* an input is missing or unreadable */
    IFP_ERR_FORMAT,      /* an input is damaged, or is not what it should be */
    IFP_ERR_UNSUPPORTED, /* a sound input that needs something we lack */
    IFP_ERR_LIMIT,       /* an input is past a stated limit */
    IFP_ERR_MEMORY,      /* too little memory */
    IFP_ERR_IO,          /* writing failed, or reading did after a good start */
    IFP_ERR_NETWORK,     /* a server could not be reached, or the transfer broke */
    IFP_ERR_SYSTEM,      /* the operating system refused something */
    IFP_ERR_INTERRUPTED, /* the user asked to stop */
    IFP_ERR_NO_PROGRAM,  /* a program to be started does not exist */
    IFP_ERR_CANNOT_RUN,  /* it exists, but cannot be executed */
} ifp_status;

/** Filled only on failure. Every `err` parameter may be NULL. */
typedef struct {
    ifp_status status;
    char message[1024]; /* names the cause, and the fix where there is one; no final newline */
} ifp_error;

#endif
