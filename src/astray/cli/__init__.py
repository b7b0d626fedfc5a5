"""The command line: arguments in, one workflow call, tables out."""
