"""COUNT threads that wait for an event, and one that runs. usage: crowd.py COUNT"""

import sys
import threading


def doze(event):
    event.wait()  # the line of the sleepers


def spin():
    while True:
        pass


threading.stack_size(256 << 10)
never = threading.Event()
for number in range(int(sys.argv[1])):
    threading.Thread(target=doze, args=[never], name=f"sleeper-{number}", daemon=True).start()
print("ready", flush=True)
spin()
