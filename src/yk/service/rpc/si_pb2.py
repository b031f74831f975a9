"""The messages of si.proto, built from its compiled descriptor.

Unlike protoc's Python output this suits any protobuf release, and its own pool lets a program import YuniKorn's
generated module as well.
"""

from importlib.resources import files

from google.protobuf import descriptor_pb2, descriptor_pool, message_factory
from google.protobuf.internal.enum_type_wrapper import EnumTypeWrapper

_file = descriptor_pb2.FileDescriptorSet.FromString((files(__package__) / "si.binpb").read_bytes()).file[0]
_pool = descriptor_pool.DescriptorPool()
DESCRIPTOR = _pool.AddSerializedFile(_file.SerializeToString())
TerminationType = EnumTypeWrapper(DESCRIPTOR.enum_types_by_name["TerminationType"])
globals().update(TerminationType.items())
globals().update(
    {name: message_factory.GetMessageClass(kind) for name, kind in DESCRIPTOR.message_types_by_name.items()}
)
