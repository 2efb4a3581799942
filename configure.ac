AC_INIT([stepscope], [0.1.0])
AC_CONFIG_SRCDIR([main.c])
AC_CONFIG_AUX_DIR([build-aux])
AC_CONFIG_HEADERS([config.h])
AM_INIT_AUTOMAKE([1.16 foreign subdir-objects tar-ustar -Wall -Wno-portability])
AM_SILENT_RULES([yes])

AC_PROG_CC
AM_PROG_AR
AC_SUBST([ARFLAGS], [cr])
AC_PROG_RANLIB
AC_C_BIGENDIAN([AC_MSG_ERROR([tensors are read in place, which needs a little-endian machine])])

# All that is missing is named at once, with the package that has it on Debian and Ubuntu.
missing= packages=
AC_DEFUN([MISSING], [missing="$missing${missing:+, }$1" packages="$packages $2"])
AC_DEFUN([NEED_LIBRARY], [PKG_CHECK_EXISTS([$1], [modules="$modules $1"], [MISSING([$1], [$2])])])

PKG_PROG_PKG_CONFIG
modules=
NEED_LIBRARY([libevent_core >= 2.1], [libevent-dev])
NEED_LIBRARY([libnghttp2], [libnghttp2-dev])
NEED_LIBRARY([libprotobuf-c >= 1.3], [libprotobuf-c-dev])
NEED_LIBRARY([jansson >= 2.13], [libjansson-dev])
NEED_LIBRARY([zlib], [zlib1g-dev])
NEED_LIBRARY([libjpeg], [libjpeg-dev])
NEED_LIBRARY([libpng >= 1.6], [libpng-dev])
NEED_LIBRARY([libpcre2-8], [libpcre2-dev])
NEED_LIBRARY([libedit], [libedit-dev])
NEED_LIBRARY([yaml-0.1], [libyaml-dev])

AC_PATH_PROG([PROTOC_C], [protoc-c])
AS_IF([test -z "$PROTOC_C"], [MISSING([protoc-c], [protobuf-c-compiler])])

AC_PATH_PROG([NPM], [npm])
AS_IF([test -z "$NPM" && test ! -f "$srcdir/clients/web/prebuilt.c"], [MISSING([Node.js with npm], [nodejs npm])])

AC_ARG_VAR([PYTHON], [a Python that has h2 and tomli, which are copied into the library that `run' brings])
AC_MSG_CHECKING([for a Python with h2 and tomli])
for python in "$PYTHON" /usr/bin/python3 python3 ""; do
    "$python" -c 'import h2.connection, tomli' 2>&AS_MESSAGE_LOG_FD && break
done
PYTHON=$python
AC_MSG_RESULT([${PYTHON:-no}])
AS_IF([test -z "$PYTHON"], [MISSING([Python's h2 and tomli], [python3-h2 python3-tomli])])

# Without them the library has no C extension, and is only slower.
AC_SUBST([PYTHON_HEADERS], [$("$PYTHON" -c 'import sysconfig; print(sysconfig.get_path("include"))' 2>&AS_MESSAGE_LOG_FD)])
AC_MSG_CHECKING([for the headers of Python 3.10 or later])
AC_COMPILE_IFELSE([AC_LANG_PROGRAM([[#define Py_LIMITED_API 0x030A0000
#include "$PYTHON_HEADERS/Python.h"]], [[(void)&Py_NewRef;]])], [have_python_headers=yes], [have_python_headers=no])
AC_MSG_RESULT([$have_python_headers])
AM_CONDITIONAL([HAVE_PYTHON_HEADERS], [test "$have_python_headers,$cross_compiling" = yes,no])

AS_IF([test -n "$missing"], [AC_MSG_ERROR([stepscope cannot be built without: $missing.
On Debian or Ubuntu: apt install$packages])])

PKG_CHECK_MODULES([DEPS], [$modules])
AC_SEARCH_LIBS([dlopen], [dl])
PKG_CHECK_MODULES([CMOCKA], [cmocka], [have_cmocka=yes], [have_cmocka=no])
AM_CONDITIONAL([HAVE_CMOCKA], [test "$have_cmocka" = yes])

AC_ARG_ENABLE([werror], [AS_HELP_STRING([--enable-werror], [treat compiler warnings as errors])])
AS_IF([test "$enable_werror" = yes], [AC_SUBST([WERROR], [-Werror])])

AC_CONFIG_FILES([Makefile])
AC_OUTPUT
