\ split[i,k,j] says that the span from i to j is split at k.
\ auxiliary: split
subject to
 top: span[0,4,0] = 1
 children_0_4: span[0,4,0] = split[0,1,4] + split[0,2,4] + split[0,3,4]
 children_0_3: span[0,3,0] = split[0,1,3] + split[0,2,3]
 children_1_4: span[1,4,0] = split[1,2,4] + split[1,3,4]
 children_0_2: span[0,2,0] = split[0,1,2]
 children_1_3: span[1,3,0] = split[1,2,3]
 children_2_4: span[2,4,0] = split[2,3,4]
 parent_0_3: span[0,3,0] = split[0,3,4]
 parent_1_4: span[1,4,0] = split[0,1,4]
 parent_0_2: span[0,2,0] = split[0,2,3] + split[0,2,4]
 parent_1_3: span[1,3,0] = split[0,1,3] + split[1,3,4]
 parent_2_4: span[2,4,0] = split[0,2,4] + split[1,2,4]
 parent_0_1: span[0,1,0] = split[0,1,2] + split[0,1,3] + split[0,1,4]
 parent_1_2: span[1,2,0] = split[0,1,2] + split[1,2,3] + split[1,2,4]
 parent_2_3: span[2,3,0] = split[0,2,3] + split[1,2,3] + split[2,3,4]
 parent_3_4: span[3,4,0] = split[0,3,4] + split[1,3,4] + split[2,3,4]
end
