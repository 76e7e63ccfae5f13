"""moto's server on a free port, spared some copying and parsing. What it decides is unchanged."""

import copy
import functools
import logging
import os
import sys

import jsonpath_ng.ext
from moto.dynamodb.models.table import StreamRecord
from moto.server import ThreadedMotoServer
from moto.stepfunctions.models import StateMachine

# A parser is built anew for eight paths each time that a rule matches.
jsonpath_ng.ext.parse = functools.cache(jsonpath_ng.ext.parse)

# Each transaction copies the whole table and its stream, to roll back to. Stream records never change.
StreamRecord.__deepcopy__ = lambda record, memo: record

# Starting an execution copies its machine and, through it, the threads of all others, which fails.
StateMachine.__deepcopy__ = lambda machine, memo: copy.copy(machine)

logging.getLogger("werkzeug").setLevel(logging.ERROR)
server = ThreadedMotoServer("127.0.0.1", 0, verbose=False)
server.start()
print(server.get_host_and_port()[1], flush=True)

# The pipe closes however the tests end, so no server is left behind.
sys.stdin.read()
os._exit(0)
