/* jetstream URL FILE - publish each line to a stream on three servers, as fast as libnats can. */
#include <nats/nats.h>

#include <string.h>

#define LINE_BYTES 4096
#define PENDING_MAX 4096
#define PATIENCE_MS 60000

static void require(natsStatus status)
{
	if (status == NATS_OK)
		return;
	nats_PrintLastErrorStack(stderr);
	exit(EXIT_FAILURE);
}

int main(int argc, char *argv[])
{
	FILE *file = argc == 3 ? fopen(argv[2], "re") : NULL;
	natsConnection *connection;
	char line[LINE_BYTES];
	jsCtx *jetstream;
	jsOptions options;

	if (!file)
		return EXIT_FAILURE;
	require(jsOptions_Init(&options));
	options.PublishAsync.MaxPending = PENDING_MAX;
	options.PublishAsync.StallWait = PATIENCE_MS;
	require(natsConnection_ConnectTo(&connection, argv[1]));
	require(natsConnection_JetStream(&jetstream, connection, &options));
	while (fgets(line, sizeof(line), file))
		require(js_PublishAsync(jetstream, "plain", line, (int)strcspn(line, "\n"), NULL));
	require(js_PublishAsyncComplete(jetstream, NULL));
	return fclose(file) == 0 ? EXIT_SUCCESS : EXIT_FAILURE;
}
