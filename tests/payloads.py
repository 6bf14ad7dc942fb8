"""Invented payloads in the shapes of real APIs' answers."""

from . import texts

API = "https://api.github.com"


def account(n):
    links = "followers following gists starred subscriptions organizations repos events".split()
    return {
        "login": f"user{n}",
        "id": 1000 + n,
        "avatar_url": f"https://avatars.githubusercontent.com/u/{1000 + n}?v=4",
        **{f"{link}_url": f"{API}/users/user{n}/{link}" for link in links},
        "type": "User",
        "site_admin": False,
    }


def issue(n):
    url = f"{API}/repos/acme/ferries/issues/{4200 + n}"
    return {
        "url": url,
        "repository_url": f"{API}/repos/acme/ferries",
        **{f"{link}_url": f"{url}/{link}" for link in ("labels", "comments", "events", "html")},
        "id": 2_100_000_000 + n * 7919,
        "node_id": f"I_kwDOAbc{n}Xy5zQw{n}R",
        "number": 4200 + n,
        "title": f"The timetable for route {n} shows the wrong day after midnight",
        "user": account(n),
        "labels": [{"id": 77, "url": f"{API}/labels/bug", "name": "bug", "color": "d73a4a"}],
        "state": "open",
        "locked": False,
        "assignee": None,
        "assignees": [],
        "milestone": None,
        "comments": n,
        "created_at": "2025-03-01T10:00:00Z",
        "updated_at": "2025-03-02T11:30:00Z",
        "closed_at": None,
        "author_association": "CONTRIBUTOR",
        "active_lock_reason": None,
        "body": texts.PROSE[n * 900 : n * 900 + 900],
        "reactions": {"url": f"{url}/reactions", "total_count": 0, "+1": 0, "-1": 0},
        "timeline_url": f"{url}/timeline",
        "performed_via_github_app": None,
        "state_reason": None,
    }


def pod():
    moment, image = "2025-03-01T10:00:00Z", "registry.example.com/ferries/web:1.25.3"
    mount = {"name": "kube-api-access-x7k2p", "mountPath": "/var/run/secrets", "readOnly": True}
    return {
        "apiVersion": "v1",
        "kind": "Pod",
        "metadata": {
            "name": "web-5d78c9869d-abcde",
            "generateName": "web-5d78c9869d-",
            "namespace": "default",
            "uid": "3f2b8c1e-9a4d-4e6f-8b7a-1c2d3e4f5a6b",
            "resourceVersion": "1234567",
            "creationTimestamp": moment,
            "labels": {"app": "web", "pod-template-hash": "5d78c9869d"},
            "annotations": {"prometheus.io/scrape": "true", "prometheus.io/port": "9090"},
            "ownerReferences": [
                {
                    "apiVersion": "apps/v1",
                    "kind": "ReplicaSet",
                    "name": "web-5d78c9869d",
                    "uid": "7a6b5c4d-3e2f-4a1b-9c8d-0e1f2a3b4c5d",
                    "controller": True,
                }
            ],
        },
        "spec": {
            "volumes": [
                {
                    "name": mount["name"],
                    "projected": {
                        "defaultMode": 420,
                        "sources": [
                            {"serviceAccountToken": {"expirationSeconds": 3607, "path": "token"}},
                            {"configMap": {"name": "kube-root-ca.crt", "items": [{"key": "ca"}]}},
                        ],
                    },
                }
            ],
            "containers": [
                {
                    "name": "web",
                    "image": image,
                    "ports": [{"containerPort": 80, "protocol": "TCP"}],
                    "env": [{"name": f"SETTING_{n}", "value": "on"} for n in range(4)],
                    "resources": {"limits": {"cpu": "500m", "memory": "128Mi"}},
                    "volumeMounts": [mount],
                    "terminationMessagePath": "/dev/termination-log",
                    "terminationMessagePolicy": "File",
                    "imagePullPolicy": "IfNotPresent",
                }
            ],
            "restartPolicy": "Always",
            "terminationGracePeriodSeconds": 30,
            "dnsPolicy": "ClusterFirst",
            "serviceAccountName": "default",
            "serviceAccount": "default",
            "nodeName": "ip-10-0-1-23.ec2.internal",
            "securityContext": {},
            "schedulerName": "default-scheduler",
            "tolerations": [
                {"key": f"node.kubernetes.io/{why}", "operator": "Exists", "effect": "NoExecute"}
                for why in ("not-ready", "unreachable")
            ],
            "priority": 0,
            "enableServiceLinks": True,
            "preemptionPolicy": "PreemptLowerPriority",
        },
        "status": {
            "phase": "Running",
            "conditions": [
                {
                    "type": kind,
                    "status": "True",
                    "lastProbeTime": None,
                    "lastTransitionTime": moment,
                }
                for kind in ("Initialized", "Ready", "ContainersReady", "PodScheduled")
            ],
            "hostIP": "10.0.1.23",
            "podIP": "10.244.1.7",
            "podIPs": [{"ip": "10.244.1.7"}],
            "startTime": moment,
            "containerStatuses": [
                {
                    "name": "web",
                    "state": {"running": {"startedAt": moment}},
                    "ready": True,
                    "restartCount": 0,
                    "image": image,
                    "imageID": f"{image}@sha256:{'0123456789abcdef' * 4}",
                    "containerID": f"containerd://{'fedcba9876543210' * 4}",
                }
            ],
            "qosClass": "Burstable",
        },
    }
