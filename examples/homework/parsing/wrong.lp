\ Spans that cross exclude each other.
subject to
 span[0,2,0] + span[1,3,0] <= 1
 span[0,2,0] + span[1,4,0] <= 1
 span[0,3,0] + span[1,4,0] <= 1
 span[0,3,0] + span[2,4,0] <= 1
 span[1,3,0] + span[2,4,0] <= 1
binary
 span[0,1,0] span[1,2,0] span[2,3,0] span[3,4,0]
 span[0,2,0] span[1,3,0] span[2,4,0]
 span[0,3,0] span[1,4,0]
 span[0,4,0]
end
