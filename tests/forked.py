"""The real daemon, forked from a process that has done its imports, so that a start costs little."""

import logging
import multiprocessing
import os

import distributed  # noqa: F401

from hearsay_engine.service.daemon import Daemon, log
from hearsay_engine.settings.config import load_config
from hearsay_engine.settings.rules import load_rules
from hearsay_engine.workers import cluster  # noqa: F401

load_config(os.devnull), load_rules()  # Pydantic builds its validators on first use.


def start(config, log_file):
    context = multiprocessing.get_context("forkserver")
    context.set_forkserver_preload([__name__])
    process = context.Process(target=_serve, args=[config, log_file])
    process.start()
    return process


def _serve(config, log_file):
    os.dup2(os.open(log_file, os.O_WRONLY | os.O_CREAT | os.O_APPEND), 2)
    log.addHandler(logging.StreamHandler())
    log.setLevel(logging.INFO)
    Daemon(lambda: load_config(config)).run()
