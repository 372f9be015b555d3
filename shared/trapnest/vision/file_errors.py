"""Gives codes to the operating system's common reasons why a model or a picture cannot be read."""

from trapnest.coded_text import CodedText, coded, verbatim


def read_failure(error: OSError) -> CodedText:
    """Returns the system's reason for the error, without the file's name."""
    match error:
        case FileNotFoundError():
            return coded("vision.file_missing", "No such file or directory")
        case IsADirectoryError():
            return coded("vision.file_is_folder", "Is a directory")
        case PermissionError():
            return coded("vision.file_forbidden", "{text}", text=error.strerror)
    return verbatim(str(error.strerror))
