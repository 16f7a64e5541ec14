/* Asks for TCP segments that are smaller than the kernel allows. */
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <stdio.h>

int main(void)
{
	int connection = socket(AF_INET, SOCK_STREAM, 0), size = 5;
	if (setsockopt(connection, IPPROTO_TCP, TCP_MAXSEG, &size, sizeof(size)))
		perror("setsockopt");
	return 0;
}
