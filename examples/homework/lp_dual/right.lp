\ s, a and b are the best scores from each node on, when a unit of budget costs `price`.
minimize
 s + 4 price
subject to
 sa: s - a + 3 price >= -1
 sb: s - b + price >= -4
 ab: a - b + 2 price >= -1
 at: a + price >= -5
 bt: b + price >= -1
bounds
 s, a, b free
end
