/* Part of the list in tables.h, which explains these macros. */
