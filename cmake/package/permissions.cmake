# Run by CPack, whose folders follow the packager's umask in spite of its settings.
execute_process(COMMAND chmod -R go-w,a+rX "${CPACK_TEMPORARY_DIRECTORY}" COMMAND_ERROR_IS_FATAL ANY)
