// A small server to probe. It answers one request for each line of its input; exports are slow.
#include <chrono>
#include <iostream>
#include <string>
#include <thread>

namespace web
{

struct Request {
	int id;
	std::string path;
};

class Server
{
      public:
	__attribute__((noinline)) int handle(const Request &request)
	{
		if (request.path.rfind("/export", 0) == 0)
			std::this_thread::sleep_for(std::chrono::milliseconds(800));
		int status = request.path == "/missing" ? 404 : 200;
		std::cout << request.id << ' ' << request.path << ' ' << status << '\n';
		return status;
	}
};

} // namespace web

int main()
{
	web::Server server;
	web::Request request = {};
	int failures = 0;
	while (std::getline(std::cin, request.path)) {
		request.id++;
		failures += server.handle(request) != 200;
	}
	std::cerr << request.id << " requests, " << failures << " failed\n";
}
