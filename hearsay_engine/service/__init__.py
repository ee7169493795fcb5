"""The daemon: watcher, durable queue, store, worker processes and actions."""
