"""A client's stub, as protoc would write it."""

import grpc

from yk.service.rpc import si_pb2 as si

SERVICE_NAME = "si.v1.Scheduler"


class SchedulerStub:
    def __init__(self, channel: grpc.Channel) -> None:
        self.RegisterResourceManager = channel.unary_unary(
            f"/{SERVICE_NAME}/RegisterResourceManager",
            si.RegisterResourceManagerRequest.SerializeToString,
            si.RegisterResourceManagerResponse.FromString,
        )
        self.UpdateNode = channel.stream_stream(
            f"/{SERVICE_NAME}/UpdateNode", si.NodeRequest.SerializeToString, si.NodeResponse.FromString
        )
        self.UpdateApplication = channel.stream_stream(
            f"/{SERVICE_NAME}/UpdateApplication",
            si.ApplicationRequest.SerializeToString,
            si.ApplicationResponse.FromString,
        )
        self.UpdateAllocation = channel.stream_stream(
            f"/{SERVICE_NAME}/UpdateAllocation",
            si.AllocationRequest.SerializeToString,
            si.AllocationResponse.FromString,
        )
