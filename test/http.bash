# http.bash - HTTP and HTTPS servers on loopback, for tests; load it after helper.
#
# A server has a name, which is also its directory.  There it keeps:
#   accepted      the body of each request that it answered with 2xx, and an LF
#   requests      a JSON line for each request: connection, time_ms (of arrival), status (0 for
#                 none), method, path, headers (names in lower case), body and length
#   connections   a line for each connection
#   hanging/      a file for each request that it is holding
# shellcheck shell=bash

# start_http NAME [CERTIFICATE KEY] - start a server, which teardown ends, and set url.
start_http() {
	local scheme=http

	(($# == 1)) || scheme=https
	unset {http,https,all}_proxy {HTTP,HTTPS,ALL}_PROXY
	export no_proxy='*' NO_PROXY='*'
	mkdir "$1"
	background "$BUILD/test/http/server" "$@"
	wait_until test -s "$1/port"
	# shellcheck disable=SC2034
	url=$scheme://127.0.0.1:$(<"$1/port")
}

# http_script NAME RULE... - say how the server answers from now on.
#
# The first rule that applies answers, and otherwise the status is 200.  A rule is an action, any
# settings, and perhaps a header:  '503 times=2 match=order with Retry-After: 1'
#   STATUS       answer with it
#   hang         hold the request until another script answers it, or the client goes
#   drop         close the connection
#   times=N      apply to N requests only (hang has no such limit)
#   match=WORD   apply only if the body holds WORD
#   delay=MS     wait first
#   say=WORD     the body of the answer
http_script() {
	printf '%s\n' "${@:2}" >"$1/script.new"
	mv "$1/script.new" "$1/script"
}

# http_requests NAME FILTER - print what a jq filter makes of each request.
http_requests() {
	jq -rc "$2" "$1/requests"
}

# These two are conditions for wait_until.

# http_holds NAME COUNT - whether exactly so many requests are hanging.
http_holds() {
	(($(find "$1/hanging" -type f | wc -l) == $2))
}

# http_has NAME FILE COUNT - whether one of its files has at least so many lines.
http_has() {
	(($(wc -l <"$1/$2") >= $3))
}

# make_certificate NAME [SUBJECT] - write NAME.key and NAME.pem, which is its own authority.
make_certificate() {
	openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -days 2 -subj "/CN=$1" \
		-addext "subjectAltName=${2:-IP:127.0.0.1}" -keyout "$1.key" -out "$1.pem" 2>/dev/null
}

# needs_libcurl - skip the test in a build that has no dispatch to HTTP.
needs_libcurl() {
	! grep -sq libcurl "$BUILD/left-out" || skip 'this build has no libcurl'
}
