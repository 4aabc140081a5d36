"""The queues between stages: who gets each message, and who may be given another."""

from collections.abc import Iterator

import msgspec

from models.runtimes.gpu.extra import tries_gpu
from pipeline.graph import wire
from pipeline.graph.backlog import Backlog
from pipeline.graph.messages import Message
from pipeline.graph.plan import Context
from pipeline.graph.post import Phase, Post
from pipeline.graph.table import Node, Overflow, Workers


class Switchboard:
    def __init__(self, context: Context, pool_size: int) -> None:
        counts = {
            Workers.ONE: 1,
            Workers.EACH_CAMERA: len(context.manifest.config.cameras),
            Workers.POOL: pool_size,
        }
        analysis = context.plan.analysis
        on_gpu = tries_gpu(analysis.backend)
        self._posts: dict[Node, list[Post]] = {}
        for node in context.plan.nodes:
            shared, count = Backlog(), counts[node.workers]
            if on_gpu and node.gpu_credit:
                node = msgspec.structs.replace(node, credit=node.gpu_credit)
            if on_gpu and node.gpu_workers and not analysis.workers:
                count = min(count, node.gpu_workers)
            self._posts[node] = [
                Post(
                    node,
                    msgspec.structs.replace(context, index=index),
                    Backlog() if node.workers is Workers.EACH_CAMERA else shared,
                )
                for index in range(count)
            ]
        self.posts = [post for posts in self._posts.values() for post in posts]
        self._takers = {
            kind: [posts for taker, posts in self._posts.items() if kind in taker.takes]
            for node in self._posts
            for kind in node.takes
        }
        self._awaited = {
            node.name: [
                posts[0].queue
                for taker, posts in self._posts.items()
                if taker.overflow is Overflow.WAIT and _feeds(node, taker)
            ]
            for node in self._posts
        }

    def route(self, message: Message) -> None:
        encoded = b""
        for posts in self._takers.get(type(message), ()):
            by_camera = posts[0].node.workers is Workers.EACH_CAMERA
            post = posts[message.camera if by_camera else 0]  # type: ignore[union-attr]
            if post.phase is not Phase.DONE or (not by_camera and any(p.phase is not Phase.DONE for p in posts)):
                post.queue.push(encoded := encoded or wire.encode(message))

    def deliveries(self) -> Iterator[tuple[Post, bytes]]:
        """One message at a time to each post with credit, so that a pool shares its work evenly."""
        able = [
            post
            for post in self.posts
            if post.phase is Phase.RUNNING
            and post.queue
            and not any(queue.full for queue in self._awaited[post.node.name])
        ]
        while able := [post for post in able if post.queue and len(post.held) < post.node.credit]:
            post = min(able, key=lambda post: len(post.held))
            post.held.append(post.queue.pop())
            yield post, post.held[-1]

    def drained(self) -> Iterator[Post]:
        """The running posts that have nothing to do, and that no earlier stage can give anything more."""
        unfinished: list[Node] = []
        for node, posts in self._posts.items():
            if not any(_feeds(earlier, node) for earlier in unfinished) and not any(p.queue or p.held for p in posts):
                yield from (post for post in posts if post.phase is Phase.RUNNING)
            if any(post.phase is not Phase.DONE for post in posts):
                unfinished.append(node)


def _feeds(giver: Node, taker: Node) -> bool:
    return not set(giver.gives).isdisjoint(taker.takes)
