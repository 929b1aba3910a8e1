# Freeing these at exit takes much of the run, since each has a destructor.
import time


class Lease:
    __slots__ = ["number"]

    def __del__(self, sleep=time.sleep):
        if not self.number % 1000:
            sleep(0.002)


leases = []
for number in range(400_000):
    lease = Lease()  # ANSWER
    lease.number = number % 250 + (number % 1000 > 0)
    leases.append(lease)
