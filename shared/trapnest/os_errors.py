"""Gives codes to the operating system's commonest complaints about networks, ports and files."""

import errno
import socket
import ssl

from trapnest.coded_text import CodedText, coded, verbatim

_BY_ERRNO = {
    errno.ECONNREFUSED: coded("system.connection_refused", "Connection refused"),
    errno.ECONNRESET: coded("system.connection_reset", "Connection reset by peer"),
    errno.EHOSTUNREACH: coded("system.no_route", "No route to host"),
    errno.ENETUNREACH: coded("system.network_unreachable", "Network is unreachable"),
    errno.ETIMEDOUT: coded("system.connection_timed_out", "Connection timed out"),
    errno.EPIPE: coded("system.broken_pipe", "Broken pipe"),
    errno.ENOENT: coded("system.no_such_file", "No such file or directory"),
    errno.EACCES: coded("system.permission_denied", "Permission denied"),
    errno.EISDIR: coded("system.is_a_folder", "Is a directory"),
    errno.EIO: coded("system.io_error", "Input/output error"),
}
_BY_RESOLVER_CODE = {
    socket.EAI_NONAME: coded("system.unknown_host", "Name or service not known"),
    socket.EAI_AGAIN: coded("system.dns_failure", "Temporary failure in name resolution"),
}


def coded_os_error(error: OSError) -> CodedText:
    """Returns the error's `strerror` under a code of its own, or verbatim if it is a rare one."""
    words = error.strerror or str(error)
    if isinstance(error, ssl.SSLCertVerificationError):
        return coded("system.bad_certificate", "{text}", text=words)
    if isinstance(error, ssl.SSLError):  # its errno is OpenSSL's, not the system's
        return verbatim(words)
    if error.errno is None:
        if isinstance(error, TimeoutError):
            return coded("system.timed_out", "timed out")
        return verbatim(words)
    if isinstance(error, socket.gaierror):
        return _BY_RESOLVER_CODE.get(error.errno, verbatim(words))
    return _BY_ERRNO.get(error.errno, verbatim(words))
