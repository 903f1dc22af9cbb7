const ROUNDS = 200;
const SPACING = 60;
const GOLDEN_ANGLE = Math.PI * (3 - Math.sqrt(5));

// Gives each node an x and a y. Fruchterman and Reingold's forces, with a pull to the middle for unlinked pages.
export function layOut(nodes, edges, aspect) {
  nodes.forEach((node, n) => {
    node.x = SPACING * Math.sqrt(n) * Math.cos(n * GOLDEN_ANGLE);
    node.y = SPACING * Math.sqrt(n) * Math.sin(n * GOLDEN_ANGLE);
  });
  for (let round = 0; round < ROUNDS; round++) {
    for (const node of nodes) [node.dx, node.dy] = [-node.x / aspect, -node.y * aspect];
    nodes.forEach((node, n) => {
      for (let other = 0; other < n; other++) push(node, nodes[other], (distance) => SPACING ** 2 / distance);
    });
    for (const [a, b] of edges) push(a, b, (distance) => -(distance ** 2) / SPACING / Math.min(a.near.size, b.near.size));
    const reach = SPACING * (1 - round / ROUNDS) ** 2;
    for (const node of nodes) {
      const share = Math.min(reach / (Math.hypot(node.dx, node.dy) || 1), 1);
      node.x += node.dx * share;
      node.y += node.dy * share;
    }
  }
}

function push(a, b, force) {
  const x = a.x - b.x;
  const y = a.y - b.y;
  const distance = Math.sqrt(x * x + y * y) || 1;
  const share = force(distance) / distance;
  a.dx += x * share;
  a.dy += y * share;
  b.dx -= x * share;
  b.dy -= y * share;
}
