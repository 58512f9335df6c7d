// What the attention kernels share: tiles, key lookup, the mask and the position bias.
//
// The host cuts every segment into tiles of at most QUERIES queries. A head has HEAD_QUADS quads.

#param count u32
#param tiles u32
#param heads u32
#param query_stride u32
#param key_stride u32
#param key_offset u32
#param value_offset u32
#param scale f32
#param causal u32
#read tables u32
#read queries
#read keys
#if CACHED
#param slots u32
#end
#if BIAS
#param reach u32
#read bias f32
#end

struct Tile {
    first_query: u32,
    queries: u32,
    first_key: u32,
    // The keys that the tile's last query sees.
    keys: u32,
    // Of the first query among the keys. Negative when there are more queries than keys.
    position: i32,
}

fn tile_of(index: u32) -> Tile {
    let at = p.tiles + 4u * index;
    let all_keys = i32(tables[at + 2u]);
    let position = bitcast<i32>(tables[at + 3u]);
    let count = min(i32(QUERIES), all_keys - position);
    let seen = select(all_keys, max(position + count, 1), p.causal != 0u);
    return Tile(tables[at], u32(count), tables[at + 1u], u32(seen), position);
}

// Queries and keys past a tile's end repeat its last one, so loads need no branch.
fn query_start(tile: Tile, query: u32, head: u32) -> u32 {
    return (tile.first_query + min(query, tile.queries - 1u)) * p.query_stride + head * HEAD_QUADS;
}

fn key_start(tile: Tile, key: u32, head: u32) -> u32 {
    var row = tile.first_key + min(key, tile.keys - 1u);
#if CACHED
    row = tables[p.slots + row];
#end
    return row * p.key_stride + head * HEAD_QUADS;
}

fn sees(tile: Tile, query: u32, four_keys: vec4<u32>) -> vec4<bool> {
    let causal_end = u32(max(tile.position + i32(query) + 1, 0));
    return four_keys < vec4(select(tile.keys, min(tile.keys, causal_end), p.causal != 0u));
}

// Turns one query's dot products with four keys into masked scores.
fn scores_of(tile: Tile, query: u32, head: u32, four_keys: vec4u, dots: vec4f) -> vec4f {
    var scores = dots * p.scale;
#if BIAS
    let reach = vec4(i32(p.reach));
    let distance = vec4<i32>(four_keys) - (tile.position + i32(query));
    let at = vec4<u32>(clamp(distance, -reach, reach) + reach) + head * (2u * p.reach + 1u);
    scores += vec4(bias[at.x], bias[at.y], bias[at.z], bias[at.w]);
#end
    return select(vec4(LOWEST), scores, sees(tile, query, four_keys));
}

// Masked scores weigh nothing even while `peak` is itself a masked score.
fn weights_of(scores: vec4<f32>, peak: f32) -> vec4<f32> {
    return select(exp(scores - peak), vec4(0.0), scores == vec4(LOWEST));
}
