/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * mpibench's latency and bandwidth, over one TLS 1.3 connection with AES-256-GCM. MPI only starts
 * the two ranks and introduces them.
 *
 *   tls SECONDS latency|bandwidth BYTES
 */
#include <err.h>
#include <fcntl.h>
#include <mpi.h>
#include <netinet/tcp.h>
#include <openssl/ssl.h>
#include <unistd.h>

#include "common/iface.h"
#include "common/parse.h"

#define BANDWIDTH_WINDOW 8
#define WARM_UP_SHARE 0.25

struct link {
	SSL *ssl;
	bool leads;
	bool latency;
	size_t message_bytes;
	char *out, *in;
};

static int connect_ranks(bool leads)
{
	union uet_sockaddr name;
	socklen_t len;
	struct uet_iface *nic;
	int fd;

	if (uet_iface_list("nic", &nic) < 1)
		exit(EXIT_FAILURE);
	len = uet_ip_to_sockaddr(&nic->ip, 0, &name);
	free(nic);
	fd = socket(name.any.sa_family, SOCK_STREAM, 0);
	if (fd < 0 || (!leads && (bind(fd, &name.any, len) || listen(fd, 1) ||
				  getsockname(fd, &name.any, &len))))
		err(EXIT_FAILURE, "listen");
	MPI_Bcast(&name, sizeof(name), MPI_BYTE, 1, MPI_COMM_WORLD);
	if (!leads)
		fd = accept(fd, nullptr, nullptr);
	/* It polls, as MPI does. */
	if (fd < 0 || (leads && connect(fd, &name.any, len)) || fcntl(fd, F_SETFL, O_NONBLOCK) ||
	    setsockopt(fd, IPPROTO_TCP, TCP_NODELAY, &(int){ 1 }, sizeof(int)))
		err(EXIT_FAILURE, "connect");
	return fd;
}

static void certify(SSL_CTX *context)
{
	EVP_PKEY *key = EVP_PKEY_Q_keygen(nullptr, nullptr, "EC", "P-256");
	X509 *certificate = X509_new();

	if (!key || !certificate || !X509_set_pubkey(certificate, key) ||
	    !X509_gmtime_adj(X509_getm_notBefore(certificate), 0) ||
	    !X509_gmtime_adj(X509_getm_notAfter(certificate), 3600) ||
	    !X509_sign(certificate, key, EVP_sha256()) ||
	    !SSL_CTX_use_cert_and_key(context, certificate, key, nullptr, 1))
		errx(EXIT_FAILURE, "cannot make a certificate");
}

static SSL *secure(int fd, bool leads)
{
	SSL_CTX *context = SSL_CTX_new(TLS_method());
	SSL *ssl;

	if (!context || !SSL_CTX_set_min_proto_version(context, TLS1_3_VERSION) ||
	    !SSL_CTX_set_ciphersuites(context, "TLS_AES_256_GCM_SHA384"))
		errx(EXIT_FAILURE, "cannot set up TLS");
	certify(context);
	/* Fewer system calls for each record. */
	SSL_CTX_set_read_ahead(context, 1);
	SSL_CTX_set_default_read_buffer_len(context, 256 * UET_KIB);
	ssl = SSL_new(context);
	if (!ssl || !SSL_set_fd(ssl, fd))
		errx(EXIT_FAILURE, "cannot set up TLS");
	(leads ? SSL_set_connect_state : SSL_set_accept_state)(ssl);
	return ssl;
}

static void move(SSL *ssl, bool writing, char *bytes, size_t len)
{
	for (size_t at = 0, done; at < len;) {
		if (writing ? SSL_write_ex(ssl, bytes + at, len - at, &done)
			    : SSL_read_ex(ssl, bytes + at, len - at, &done))
			at += done;
		else if (!SSL_want_read(ssl) && !SSL_want_write(ssl))
			errx(EXIT_FAILURE, "the connection failed");
	}
}

/* The first byte from the leader says whether another iteration follows, which is returned. */
static bool iterate(struct link *link, bool more)
{
	char *forth = link->leads ? link->out : link->in;

	link->out[0] = more;
	for (size_t i = 0; i < (link->latency ? 1 : BANDWIDTH_WINDOW); i++)
		move(link->ssl, link->leads, forth + i * link->message_bytes, link->message_bytes);
	move(link->ssl, !link->leads, link->leads ? link->in : link->out,
	     link->latency ? link->message_bytes : 1);
	return forth[0];
}

/* Returns the seconds that an iteration took. */
static double time_for(struct link *link, double seconds)
{
	double start = MPI_Wtime();
	size_t count = 1;

	while (iterate(link, MPI_Wtime() - start < seconds))
		count++;
	return (MPI_Wtime() - start) / (double)count;
}

int main(int argc, char **argv)
{
	struct link link = {};
	double seconds, each;
	size_t room;
	int rank;

	if (argc != 4)
		errx(EXIT_FAILURE, "needs SECONDS, latency or bandwidth, and BYTES");
	seconds = strtod(argv[1], nullptr);
	link.latency = !strcmp(argv[2], "latency");
	if (!uet_parse_bytes(argv[3], &link.message_bytes) || !link.message_bytes)
		errx(EXIT_FAILURE, "'%s' is not a size", argv[3]);
	room = BANDWIDTH_WINDOW * link.message_bytes;
	link.out = malloc(2 * room);
	if (!link.out)
		err(EXIT_FAILURE, "malloc");
	link.in = (char *)memset(link.out, 1, 2 * room) + room;

	MPI_Init(&argc, &argv);
	MPI_Comm_rank(MPI_COMM_WORLD, &rank);
	link.leads = !rank;
	link.ssl = secure(connect_ranks(link.leads), link.leads);
	time_for(&link, seconds * WARM_UP_SHARE);
	each = time_for(&link, seconds);
	if (link.leads)
		printf("{\"mean_us\": %.3f, \"bytes_per_s\": %.0f}\n", each / 2 * 1e6,
		       (double)room / each);
	free(link.out);
	return MPI_Finalize();
}
