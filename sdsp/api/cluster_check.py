"""`cluster_check`: whether a cluster's nodes can run trials."""

import json
import os
from urllib.parse import urlsplit

from sdsp.cluster.address import cluster_address
from sdsp.cluster.health import ClusterHealth
from sdsp.errors import InputError, without_passwords
from sdsp.tracking.location import check_tracking_uri, is_databricks


def cluster_check(*, address: str | None = None, tracking_uri: str | None = None) -> ClusterHealth:
    """Ask each node for its versions, devices and memory, and name what is wrong.

    Args:
        address: a head's HOST:PORT from one of its nodes, or its dashboard's URL from anywhere.
            By default RAY_API_SERVER_ADDRESS, or else this machine as a sweep would use it.
        tracking_uri: an MLflow server, or a database, for each node to try.
    """
    check_tracking_uri(tracking_uri)
    server = _without_credentials(tracking_uri) if tracking_uri else None
    address = cluster_address(address) or os.environ.get("RAY_API_SERVER_ADDRESS")
    if address and "://" in address:
        from sdsp.cluster.job_bundle import send

        job = send(address, "cluster_check", {"tracking_uri": server}, {}).wait().check()
        answer = json.loads(next(x for x in job.logs().splitlines() if x.startswith('{"nodes"')))
        return ClusterHealth(answer["nodes"], answer["token_authentication"])
    from sdsp.cluster.check import probe_nodes

    rows, private = probe_nodes(address, server)
    return ClusterHealth(rows, os.environ.get("RAY_AUTH_MODE", "").lower() != "disabled", private)


def _without_credentials(uri: str) -> str:
    scheme, _, rest = without_passwords(uri).partition("://")
    server = f"{scheme}://{rest.rpartition('@')[2].partition('?')[0]}"
    if is_databricks(uri) or not urlsplit(server).hostname:
        raise InputError("--tracking-uri names no server, so there is nothing for a node to try.")
    return server
