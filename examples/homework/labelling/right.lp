\ Each pair agrees with the token on its left, and with the one on its right.
subject to
 one_label_0: label[0,0] + label[0,1] = 1
 one_label_1: label[1,0] + label[1,1] = 1
 one_label_2: label[2,0] + label[2,1] = 1
 left_0_0: pair[0,0,0] + pair[0,0,1] = label[0,0]
 left_0_1: pair[0,1,0] + pair[0,1,1] = label[0,1]
 right_0_0: pair[0,0,0] + pair[0,1,0] = label[1,0]
 right_0_1: pair[0,0,1] + pair[0,1,1] = label[1,1]
 left_1_0: pair[1,0,0] + pair[1,0,1] = label[1,0]
 left_1_1: pair[1,1,0] + pair[1,1,1] = label[1,1]
 right_1_0: pair[1,0,0] + pair[1,1,0] = label[2,0]
 right_1_1: pair[1,0,1] + pair[1,1,1] = label[2,1]
end
