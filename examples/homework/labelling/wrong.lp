\ A pair is on just when both its labels are.
subject to
 one_label_0: label[0,0] + label[0,1] = 1
 one_label_1: label[1,0] + label[1,1] = 1
 one_label_2: label[2,0] + label[2,1] = 1
 pair[0,0,0] <= label[0,0]
 pair[0,0,0] <= label[1,0]
 pair[0,0,0] >= label[0,0] + label[1,0] - 1
 pair[0,0,1] <= label[0,0]
 pair[0,0,1] <= label[1,1]
 pair[0,0,1] >= label[0,0] + label[1,1] - 1
 pair[0,1,0] <= label[0,1]
 pair[0,1,0] <= label[1,0]
 pair[0,1,0] >= label[0,1] + label[1,0] - 1
 pair[0,1,1] <= label[0,1]
 pair[0,1,1] <= label[1,1]
 pair[0,1,1] >= label[0,1] + label[1,1] - 1
 pair[1,0,0] <= label[1,0]
 pair[1,0,0] <= label[2,0]
 pair[1,0,0] >= label[1,0] + label[2,0] - 1
 pair[1,0,1] <= label[1,0]
 pair[1,0,1] <= label[2,1]
 pair[1,0,1] >= label[1,0] + label[2,1] - 1
 pair[1,1,0] <= label[1,1]
 pair[1,1,0] <= label[2,0]
 pair[1,1,0] >= label[1,1] + label[2,0] - 1
 pair[1,1,1] <= label[1,1]
 pair[1,1,1] <= label[2,1]
 pair[1,1,1] >= label[1,1] + label[2,1] - 1
end
