# one-server.bash - a server for the whole file, with a small payload limit; `load` it after nats.
# shellcheck shell=bash

setup_file() {
	nats_start 1 'max_payload: 64KB'
}

teardown_file() {
	nats_stop
}
