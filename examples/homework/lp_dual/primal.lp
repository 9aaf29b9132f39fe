maximize
 -1 sa - 4 sb - 1 ab - 5 at - 1 bt
subject to
 leave_s: sa + sb = 1
 through_a: ab + at - sa = 0
 through_b: bt - sb - ab = 0
 budget: 3 sa + sb + 2 ab + at + bt <= 4
end
