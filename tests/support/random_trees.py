"""Trees of random and of extreme shape."""

from semcomp.structure.trees import Tree


def random_tree(leaves, random):
    """A tree in post-order, made by shifting and reducing at random."""
    tree, stack = Tree([], []), []
    while leaves or len(stack) > 1:
        if leaves and (len(stack) < 2 or random.random() < 0.5):
            leaves, right, left = leaves - 1, -1, -1
        else:
            right, left = stack.pop(), stack.pop()
        stack.append(len(tree.left))
        tree.left.append(left)
        tree.right.append(right)
    return tree


def chain(leaves):
    """The deepest tree: each word joins all those before it."""
    left, right = [-1], [-1]
    for _ in range(leaves - 1):
        left, right = [*left, -1, len(left) - 1], [*right, -1, len(left)]
    return Tree(left, right)
