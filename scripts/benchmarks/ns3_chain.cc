// ns3_chain ROUTERS PACKETS: the `virtual` workload. It prints how many packets arrived.

#include <iostream>
#include <string>

#include "ns3/applications-module.h"
#include "ns3/core-module.h"
#include "ns3/internet-module.h"
#include "ns3/point-to-point-module.h"

using namespace ns3;

int main(int, char** arguments) {
    const int routers = std::stoi(arguments[1]);
    const int port = 5001;
    NodeContainer nodes(routers + 2);
    InternetStackHelper().Install(nodes);

    PointToPointHelper links;
    links.SetDeviceAttribute("DataRate", StringValue("1Gbps"));
    links.SetChannelAttribute("Delay", StringValue("1ms"));
    Ipv4AddressHelper subnets("10.0.0.0", "255.255.255.0");
    Ipv4InterfaceContainer lastLink;
    for (int left = 0; left <= routers; left++) {
        lastLink = subnets.Assign(links.Install(nodes.Get(left), nodes.Get(left + 1)));
        subnets.NewNetwork();
    }
    Ipv4GlobalRoutingHelper::PopulateRoutingTables();

    UdpServerHelper sink(port);
    sink.Install(nodes.Get(routers + 1));
    UdpClientHelper source(lastLink.GetAddress(1), port);
    source.SetAttribute("MaxPackets", UintegerValue(std::stoi(arguments[2])));
    source.SetAttribute("Interval", StringValue("20us"));
    source.SetAttribute("PacketSize", UintegerValue(1472));
    source.Install(nodes.Get(0));

    Simulator::Run();
    std::cout << sink.GetServer()->GetReceived() << std::endl;
}
