//! Slips of the finger.

use fastrand::Rng;
use unicode_segmentation::UnicodeSegmentation;

/// Each row lies about half a key to the right of the one above.
const KEYBOARD: [&[u8]; 3] = [b"qwertyuiop", b"asdfghjkl", b"zxcvbnm"];

/// Doubles, drops or swaps a letter, or hits the key beside it. The result always differs.
pub(super) fn mistype(word: &str, random: &mut Rng) -> String {
    let mut letters: Vec<String> = word.graphemes(true).map(String::from).collect();
    let Some(at) = random.choice(0..letters.len()) else { return String::new() };
    let neighbour = random.choice(neighbours(&letters[at]));
    match (random.u8(..4), neighbour) {
        (0, Some(key)) => letters[at] = key.to_string(),
        (1, _) if letters.len() > 1 => _ = letters.remove(at),
        (2, _) if letters.get(at + 1).is_some_and(|next| *next != letters[at]) => {
            letters.swap(at, at + 1);
        }
        _ => letters.insert(at, letters[at].clone()),
    }
    letters.concat()
}

fn neighbours(letter: &str) -> Vec<char> {
    let &[letter] = letter.as_bytes() else { return Vec::new() };
    let place = KEYBOARD.iter().enumerate().find_map(|(row, keys)| {
        Some((row, keys.iter().position(|&key| key == letter.to_ascii_lowercase())?))
    });
    let steps = [(0, -1), (0, 1), (-1, 0), (-1, 1), (1, -1), (1, 0)];
    let keys = steps.into_iter().filter_map(|(down, right)| {
        let (row, column) = place?;
        let key =
            KEYBOARD.get(row.checked_add_signed(down)?)?.get(column.checked_add_signed(right)?)?;
        Some(if letter.is_ascii_uppercase() { key.to_ascii_uppercase() } else { *key })
    });
    keys.map(char::from).collect()
}
