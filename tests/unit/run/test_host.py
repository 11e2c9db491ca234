from parity.providers.nvidia.gpus import Gpu
from parity.run import host


def test_the_gpu_and_its_driver_are_part_of_every_key():
    machines = [[], [Gpu("0", "A", "1")], [Gpu("0", "B", "1")], [Gpu("0", "A", "2")], [Gpu("3", "A", "1")]]
    assert len({host.identity(gpus) for gpus in machines}) == 4
